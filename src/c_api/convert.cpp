#include "c_api/convert.h"

namespace foveal::c_api {
namespace {

/// Whether the enumerators count up from 0, as the C API's do.
template <class Enum>
constexpr bool in_order(std::initializer_list<Enum> values) {
  int next = 0;
  for (const Enum value : values) {
    if (static_cast<int>(value) != next++) return false;
  }
  return true;
}

using backend::Precision;
static_assert(in_order({DType::f32, DType::f16, DType::i64, DType::i32, DType::i8, DType::u8, DType::boolean}));
static_assert(in_order({Memory::host, Memory::pinned, Memory::device}));
static_assert(in_order({Precision::automatic, Precision::fp32, Precision::fp16, Precision::bf16}));
static_assert(in_order({backend::Waiting::sleep, backend::Waiting::spin}));
static_assert(in_order({PixelFormat::rgb, PixelFormat::bgr, PixelFormat::rgba, PixelFormat::bgra, PixelFormat::grey}));

Shape to_shape(const int64_t* extents, size_t rank) {
  const auto given = array(extents, rank, "shape");
  return {given.begin(), given.end()};
}

/// For an enum of the C API whose 0 leaves the choice open.
template <class Enum>
std::optional<Enum> unless_automatic(int32_t value, std::initializer_list<Enum> choices, const char* name) {
  if (enumerator(value, static_cast<int32_t>(choices.size()), name) == 0) return std::nullopt;
  return choices.begin()[value - 1];
}

foveal_load_options whole(const foveal_load_options* options) {
  return sized(options, "foveal_load_options", offsetof(foveal_load_options, data_files));
}

int not_negative(int32_t value, const char* name) {
  if (value < 0) fail(ErrorKind::usage, "{} is {}, but cannot be negative", name, value);
  return value;
}

}  // namespace

TensorView to_view(const foveal_tensor* tensor) {
  const foveal_tensor& given = sized(tensor, "foveal_tensor");
  return {given.data, enumerator(given.dtype, DType::boolean, "foveal_dtype"), to_shape(given.shape, given.rank),
          enumerator(given.memory, Memory::device, "foveal_memory")};
}

importer::Shapes to_shapes(const foveal_input_shape* shapes, size_t count) {
  importer::Shapes result;
  for (const foveal_input_shape& input : array(shapes, count, "shapes")) {
    if (!result.emplace(required_text(input.name, "a shape's name"), to_shape(input.shape, input.rank)).second) {
      fail(ErrorKind::usage, "the shape of '{}' is given twice", input.name);
    }
  }
  return result;
}

importer::DataFiles to_data_files(const foveal_load_options* options) {
  importer::DataFiles files;
  if (options == nullptr) return files;
  const foveal_load_options given = whole(options);
  for (const foveal_data_file& file : array(given.data_files, given.data_file_count, "data_files")) {
    files.emplace(required_text(file.name, "a data file's name"), byte_array(file.bytes, file.size));
  }
  return files;
}

runtime::LoadOptions to_load_options(const foveal_load_options* options) {
  runtime::LoadOptions load;
  if (options == nullptr) return load;
  const foveal_load_options given = whole(options);
  if (given.reserved != 0) refuse_newer("foveal_load_options");
  if (given.device != nullptr) load.device = given.device;
  load.batch = not_negative(given.batch, "batch");
  load.shapes = to_shapes(given.shapes, given.shape_count);
  load.settings.precision = enumerator(given.precision, Precision::bf16, "foveal_precision");
  load.settings.threads = not_negative(given.threads, "threads");
  load.settings.tune = given.tune != 0;
  load.settings.waiting = enumerator(given.wait, backend::Waiting::spin, "foveal_wait");
  load.settings.cache_folder = path_from_utf8(optional_text(given.cache_dir));
  if (given.progress != nullptr) {
    load.settings.progress = [report = given.progress, user = given.progress_user](const backend::Progress& progress) {
      report(user, progress.message.c_str(), progress.done, progress.total);
    };
  }
  return load;
}

std::vector<std::string> to_labels(const char* const* labels, size_t count) {
  std::vector<std::string> texts;
  for (const char* label : array(labels, count, "labels")) texts.emplace_back(required_text(label, "a label"));
  return texts;
}

vision::InputOptions to_input_options(const foveal_input_options* options, foveal_channel_order order) {
  using enum ir::Fit;
  using enum ir::Filter;
  vision::InputOptions input;
  input.colour_order =
      unless_automatic(order, {vision::ColourOrder::rgb, vision::ColourOrder::bgr}, "foveal_channel_order");
  if (options == nullptr) return input;
  const foveal_input_options given = sized(options, "foveal_input_options");
  input.fit = unless_automatic(given.fit, {letterbox, top_left, stretch, crop}, "foveal_fit");
  input.filter = unless_automatic(given.filter, {linear, antialias_linear, antialias_cubic}, "foveal_filter");
  if (given.crop_ratio != 0) input.crop_ratio = given.crop_ratio;
  if (given.mean != nullptr) input.mean = {given.mean[0], given.mean[1], given.mean[2]};
  if (given.deviation != nullptr) input.deviation = {given.deviation[0], given.deviation[1], given.deviation[2]};
  return input;
}

vision::DetectorOptions to_detector_options(const foveal_load_options* load, const foveal_detector_options* options) {
  vision::DetectorOptions detector = {.load = to_load_options(load)};
  if (options == nullptr) return detector;
  const foveal_detector_options& given =
      sized(options, "foveal_detector_options", offsetof(foveal_detector_options, input));
  if (!optional_text(given.family).empty()) detector.family = vision::family_named(given.family);
  detector.task = vision::task_named(optional_text(given.family));
  detector.labels = to_labels(given.labels, given.label_count);
  detector.input = to_input_options(given.input, given.channel_order);
  detector.max_detections = given.max_detections;
  return detector;
}

vision::DetectSettings to_settings(const foveal_detect_options* options) {
  vision::DetectSettings settings;
  if (options == nullptr) return settings;
  const foveal_detect_options& given = sized(options, "foveal_detect_options");
  if (given.reserved != 0) refuse_newer("foveal_detect_options");
  settings.confidence = given.confidence;
  if (given.iou != -1) settings.iou = given.iou;
  if (given.max_detections != 0) settings.max_detections = given.max_detections;
  const auto classes = array(given.classes, given.class_count, "classes");
  settings.classes.assign(classes.begin(), classes.end());
  return settings;
}

std::vector<FrameView> to_frames(const foveal_frame* frames, size_t count) {
  std::vector<FrameView> views;
  for (size_t i = 0; i < count; ++i) {
    const foveal_frame& given = sized(frames, "foveal_frame");
    const PixelFormat format = enumerator(given.format, PixelFormat::grey, "foveal_pixel_format");
    const int64_t pitch = given.pitch != 0 ? given.pitch : int64_t{given.width} * bytes_per_pixel(format);
    views.push_back({static_cast<const uint8_t*>(given.data), given.width, given.height, pitch, format,
                     enumerator(given.memory, Memory::device, "foveal_memory"), given.ready});
    // The array's stride is the size of the struct in the caller's header.
    frames = reinterpret_cast<const foveal_frame*>(reinterpret_cast<const char*>(frames) + given.struct_size);
  }
  return views;
}

foveal_tensor_info to_c(const TensorInfo& info) {
  return {info.name.c_str(), static_cast<foveal_dtype>(info.dtype), info.shape.data(), info.shape.size()};
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace foveal::c_api
