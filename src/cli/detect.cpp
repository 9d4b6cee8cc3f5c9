#include <algorithm>
#include <future>

#include "base/thread_pool.h"
#include "cli/commands.h"
#include "cli/sources.h"
#include "image/draw.h"
#include "tools/json.h"

namespace foveal::cli {
namespace {

/// A source on its way. It has either an image or an error.
struct Item {
  size_t source = 0;
  std::optional<image::Image> image;
  std::string error;
  vision::FrameResult result;
  std::string save_error;
};

std::vector<Item> decode(std::span<const Source> sources, size_t first, size_t count, int threads) {
  std::vector<Item> items(std::min(count, sources.size() - first));
  parallel_for(std::ssize(items), threads, [&](int64_t i) {
    Item& item = items[static_cast<size_t>(i)];
    item.source = first + static_cast<size_t>(i);
    try {
      item.image = sources[item.source].load();
    } catch (const Error& error) {
      item.error = error.what();
    } catch (const std::bad_alloc&) {
      item.error = sources[item.source].name + ": there is not enough memory to decode it";
    }
  });
  return items;
}

void infer(const vision::Detector& detector, const vision::DetectSettings& settings, std::span<const Source> sources,
           std::span<Item> items) {
  std::vector<FrameView> frames;
  for (const Item& item : items) {
    if (item.image) frames.push_back(item.image->view());
  }
  if (frames.empty()) return;
  try {
    std::vector<vision::FrameResult> results = detector.detect(frames, settings);
    auto result = results.begin();
    for (Item& item : items) {
      if (item.image) item.result = std::move(*result++);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::numeric && error.kind() != ErrorKind::source) throw;
    if (items.size() == 1) {
      items[0].image.reset();
      items[0].error = fmt::format("{}: {}", sources[items[0].source].name, error.what());
      return;
    }
    // A call fails as a whole. One by one, only the images that overflow do.
    for (Item& item : items) infer(detector, settings, sources, {&item, 1});
  }
}

void save(Item& item, const std::filesystem::path& path) {
  if (!item.image) return;
  std::vector<image::LabelledBox> boxes;
  for (const vision::Detection& found : item.result.detections) {
    boxes.push_back({found.box, found.class_id, found.label, found.score});
  }
  image::draw_boxes(*item.image, boxes);
  try {
    image::save(*item.image, path);
  } catch (const Error& error) {
    item.save_error = error.what();
  }
}

std::string for_people(const std::string& source, const Item& item, const std::string& device) {
  const auto& detections = item.result.detections;
  std::string text = fmt::format("{} ({}x{}, on {}): {} object{}{}", source, item.image->width(), item.image->height(),
                                 device, detections.size(), detections.size() == 1 ? "" : "s",
                                 item.result.truncated ? ", and more beyond the limit" : "");
  size_t width = 0;
  for (const vision::Detection& found : detections) width = std::max(width, found.label.size());
  for (const vision::Detection& found : detections) {
    const auto [x1, y1, x2, y2] = found.box;
    text += fmt::format("\n  {:<{}}  {:.2f}  ({:.0f}, {:.0f}) to ({:.0f}, {:.0f})", printable(found.label), width,
                        found.score, x1, y1, x2, y2);
  }
  return text;
}

/// Returns whether all went well with the item.
bool report(const std::string& source, const Item& item, const std::string& device, bool json, Console& console) {
  if (!item.image) {
    if (json) console.result(tools::failure_json(source, item.error));
    console.error(item.error);
    return false;
  }
  if (json) {
    console.result(tools::detections_json(source, item.image->view(), device, item.result));
  } else {
    console.result_for_people(for_people(source, item, device));
  }
  if (!item.save_error.empty()) console.error(item.save_error);
  return item.save_error.empty();
}

}  // namespace

bool detect(const Arguments& arguments, Console& console) {
  const std::vector<Source> sources = find_sources(arguments.sources, console);
  std::vector<std::filesystem::path> pictures;
  if (!arguments.save.empty()) pictures = save_paths(sources, path_from_utf8(arguments.save));

  const vision::Detector detector(path_from_utf8(arguments.model), detector_options(arguments));
  const vision::DetectSettings settings = detect_settings(arguments, detector);
  const std::string device = detector.model().backend().device();
  if (!pictures.empty()) make_folder(pictures.front().parent_path());

  // Images go in groups of whole batches, enough to keep the decoding threads busy without holding many in memory.
  const int given_threads = arguments.detector.load.settings.threads;
  const int threads = given_threads > 0 ? given_threads : usable_cores();
  const auto group = static_cast<size_t>(round_up(std::min(threads, 16), detector.batch()));
  // While a GPU works, the next group is decoded. On the CPU that would only take cores from the network.
  const std::launch policy = device == "cpu" ? std::launch::deferred : std::launch::async;
  const auto start = [&](size_t first) {
    return std::async(policy, decode, std::span(sources), first, group, threads);
  };

  bool all_well = true;
  size_t saved = 0;
  auto next = start(0);
  for (size_t first = 0; first < sources.size(); first += group) {
    std::vector<Item> items = next.get();
    if (first + group < sources.size()) next = start(first + group);
    infer(detector, settings, sources, items);
    if (!pictures.empty()) {
      parallel_for(std::ssize(items), threads, [&](int64_t i) { save(items[i], pictures[items[i].source]); });
    }
    for (const Item& item : items) {
      const bool well = report(sources[item.source].name, item, device, arguments.json, console);
      all_well = all_well && well;
      saved += well && !pictures.empty() ? 1 : 0;
    }
  }
  if (saved > 0) {
    console.notice(pictures.size() == 1
                       ? "saved " + to_utf8(pictures.front())
                       : fmt::format("saved {} of {} pictures in {}", saved, pictures.size(), arguments.save));
  }
  return all_well;
}

}  // namespace foveal::cli
