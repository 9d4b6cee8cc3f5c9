// Masks, a detection per task. Only the cells and pixels of its box are computed.
#include "ir/portable/masks.h"

#include "backend/cpu/kernels.h"

namespace foveal::backend::cpu {
namespace {

using portable::kMaskWordBits;
using portable::MaskRegion;
using portable::MaskTaps;

/// With a sum for each lane, which the compiler may keep in a vector.
float inner_product(const float* a, const float* b, int64_t count) {
  std::array<float, 4> sums{};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (size_t lane = 0; lane < 4; ++lane) sums[lane] += (a + i)[lane] * (b + i)[lane];
  }
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

class MasksKernel final : public Kernel {
 public:
  MasksKernel(const ir::Plan& plan, const ir::Masks& masks, ir::ValueId output)
      : detections_(plan, masks.detections),
        boxes_(plan, masks.boxes),
        coefficients_(plan, masks.coefficients),
        prototypes_(plan, masks.prototypes),
        output_(plan, output),
        across_{static_cast<int>(masks.width), static_cast<int>(prototypes_.shape[2])},
        down_{static_cast<int>(masks.height), static_cast<int>(prototypes_.shape[1])},
        jobs_(shared_.reserve<Job>(boxes_.shape[0] * boxes_.shape[1])),
        cells_(own_.reserve<float>(int64_t{across_.cells} * down_.cells)),
        line_(own_.reserve<float>(across_.cells)) {
    for (int x = 0; x < across_.pixels; ++x) column_taps_.push_back(portable::mask_taps(x, across_));
  }

  std::string name() const override { return "masks"; }

  void run(const Workspace& workspace) const override {
    Job* jobs = jobs_.in(workspace.scratch);
    int64_t count = 0;
    for (int64_t image = 0; image < output_.shape[0]; ++image) {
      const auto found = static_cast<int64_t>(workspace.data<float>(detections_)[image * detections_.strides[0]]);
      uint32_t* words = workspace.data<uint32_t>(output_) + image * output_.shape[1];
      for (int64_t i = 0; i < std::min(found, boxes_.shape[1]); ++i) {
        const int64_t row = image * boxes_.shape[1] + i;
        const float* box = workspace.data<float>(boxes_) + 4 * row;
        const MaskRegion region = portable::mask_region({box[0], box[1], box[2], box[3]}, across_, down_);
        if (region.words() > 0) jobs[count++] = {image, row, region, words};
        words += region.words();
      }
    }
    if (count == 0) return;
    workspace.team.run(count, [&](int64_t task, int seat) {
      compute_cells(workspace, jobs[task], cells_.in(workspace.own(seat)));
      enlarge(jobs[task], cells_.in(workspace.own(seat)), line_.in(workspace.own(seat)));
    });
  }

 private:
  struct Job {
    int64_t image;
    int64_t row;  ///< among those of all images
    MaskRegion region;
    uint32_t* words;
  };

  void compute_cells(const Workspace& workspace, const Job& job, float* cells) const {
    const int64_t depth = prototypes_.shape[3];
    const float* coefficients = workspace.data<float>(coefficients_) + job.row * depth;
    const float* prototypes = workspace.data<float>(prototypes_) + job.image * prototypes_.strides[0];
    for (int64_t y = job.region.y.first_cell; y < job.region.y.end_cell; ++y) {
      for (int64_t x = job.region.x.first_cell; x < job.region.x.end_cell; ++x) {
        const int64_t at = y * across_.cells + x;
        cells[at] = inner_product(coefficients, prototypes + at * depth, depth);
        if (!portable::is_finite(cells[at])) fail(ErrorKind::numeric, "the model produced a mask that is not finite");
      }
    }
  }

  void enlarge(const Job& job, const float* cells, float* line) const {
    const MaskRegion& region = job.region;
    const auto cell = [&](int x, int64_t y) {
      return y >= region.y.first_cell && y < region.y.end_cell ? cells[y * across_.cells + x] : 0;
    };
    std::fill_n(line, across_.cells, 0.0F);
    uint32_t* words = job.words;
    for (int y = 0; y < region.y.count; ++y) {
      const MaskTaps rows = portable::mask_taps(region.y.first + y, down_);
      for (int x = region.x.first_cell; x < region.x.end_cell; ++x) {
        line[x] = portable::blend(cell(x, rows.before), cell(x, rows.after), rows.weight);
      }
      for (int x = 0; x < region.x.count; x += kMaskWordBits) {
        const MaskTaps* taps = column_taps_.data() + region.x.first + x;
        uint32_t word = 0;
        for (int bit = 0; bit < std::min(kMaskWordBits, region.x.count - x); ++bit) {
          const bool is_set = portable::blend(line[taps[bit].before], line[taps[bit].after], taps[bit].weight) > 0;
          word |= (is_set ? 1U : 0U) << bit;
        }
        *words++ = word;
      }
    }
  }

  Operand detections_;
  Operand boxes_;
  Operand coefficients_;
  Operand prototypes_;
  Operand output_;
  portable::MaskAxis across_;
  portable::MaskAxis down_;
  std::vector<MaskTaps> column_taps_;
  Slot<Job> jobs_;
  Slot<float> cells_;
  Slot<float> line_;  ///< the cells at one row of pixels
};

}  // namespace

std::unique_ptr<Kernel> make_masks(const ir::Plan& plan, const ir::Op& op) {
  return std::make_unique<MasksKernel>(plan, std::get<ir::Masks>(op.primitive), op.output());
}

}  // namespace foveal::backend::cpu
