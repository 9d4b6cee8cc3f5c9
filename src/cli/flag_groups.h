// The flags that go together, each under its heading in the help. Only arguments.cpp includes this.
#pragma once

#include "cli/arguments.h"
#include "cli/flag_types.h"

namespace foveal::cli {

using Flags = std::vector<CLI::Option*>;

inline Flags grouped(const char* title, Flags flags) {
  for (CLI::Option* flag : flags) flag->group(title);
  return flags;
}

inline Flags add_family_flags(CLI::App& app, Arguments& arguments, const std::string& families) {
  using ir::Filter;
  using ir::Fit;
  using vision::ColourOrder;
  vision::InputOptions& input = arguments.detector.input;
  return grouped(
      "The model's conventions (default: its family's)",
      {app.add_option("--family", arguments.family, "Default: recognised from the file")->type_name(families),
       app.add_option("--labels", arguments.labels_file, "Class names, one per line")
           ->type_name("FILE")
           ->check(not_empty),
       add_choice<Fit>(
           app, "--fit", input.fit,
           {{"letterbox", Fit::letterbox}, {"top-left", Fit::top_left}, {"stretch", Fit::stretch}, {"crop", Fit::crop}},
           "How a picture gets the shape of the input"),
       add_number(app, "--crop-ratio", input.crop_ratio, 0.1, 1.0, "The part of the short side that a crop keeps"),
       add_choice<Filter>(app, "--filter", input.filter,
                          {{"linear", Filter::linear},
                           {"antialias-linear", Filter::antialias_linear},
                           {"antialias-cubic", Filter::antialias_cubic}},
                          "OpenCV's resizing, or one of Pillow's and torchvision's"),
       add_choice<ColourOrder>(app, "--channel-order", input.colour_order,
                               {{"rgb", ColourOrder::rgb}, {"bgr", ColourOrder::bgr}},
                               "The colours that the network expects"),
       add_triple(app, "--mean", input.mean, "Taken from each channel's level of 0 to 255"),
       add_triple(app, "--std", input.deviation, "What the level is then divided by")});
}

inline Flags add_detection_flags(CLI::App& app, Arguments& arguments,
                                 const char* confidence_help = "Keep scores above this (default: 0.25)") {
  vision::DetectSettings& settings = arguments.pipeline.settings;
  const auto trimmed = [](const std::string& text) { return std::string(vision::without_blanks(text)); };
  const Flags flags = {
      add_number(app, "--conf", settings.confidence, 0.0F, 1.0F, confidence_help),
      add_number(app, "--iou", settings.iou, 0.0F, 1.0F,
                 "Drop a box that overlaps a better one by more (default: the family's)"),
      add_number(app, "--max-det", arguments.detector.max_detections, 1, 30000, "Detections per image (default: 300)"),
      app.add_option("--classes", arguments.classes, "Keep only these classes, by number or label")
          ->type_name("A,B")
          ->delimiter(',')
          ->transform(trimmed)
          ->allow_extra_args(false)};
  for (CLI::Option* flag : flags) {
    flag->each([&arguments, flag](const std::string& /*value*/) { arguments.detection_flag = flag->get_name(); });
  }
  return grouped("Detection", flags);
}

inline CLI::Option* add_top(CLI::App& app, Arguments& arguments) {
  return add_number(app, "--top", arguments.top, 1, 1 << 24, "Classes per image (default: 5)")->group("Classification");
}

inline Flags add_source_flags(CLI::App& app, vision::PipelineOptions& pipeline) {
  using vision::Decode;
  video::ReaderOptions& video = pipeline.video;
  const auto take_timeout = [&video](const std::string& text) {
    const auto seconds = number_in(text, 0.1, 3600.0);
    if (!seconds) fail(ErrorKind::usage, "--timeout takes seconds from 0.1 to 3600, not '{}'", text);
    video.open_timeout = video.read_timeout = std::chrono::milliseconds(static_cast<int>(*seconds * 1000));
  };
  const Flags options = {
      add_choice<Decode>(app, "--decode", pipeline.decode,
                         {{"auto", Decode::automatic}, {"gpu", Decode::gpu}, {"cpu", Decode::cpu}},
                         "auto takes the GPU's decoders where it can, and says where it cannot"),
      add_number(app, "--max-fps", pipeline.max_fps, 0.001, 100000.0, "Thin each video to this frame rate"),
      add_choice<ColourMatrix>(
          app, "--colour-matrix", video.matrix,
          {{"bt601", ColourMatrix::bt601}, {"bt709", ColourMatrix::bt709}, {"bt2020", ColourMatrix::bt2020}},
          "In place of what a video says"),
      add_choice<ColourRange>(app, "--colour-range", video.range,
                              {{"limited", ColourRange::limited}, {"full", ColourRange::full}},
                              "In place of what a video says"),
      add_choice<bool>(app, "--rtsp-transport", video.rtsp_over_udp, {{"tcp", false}, {"udp", true}},
                       "How RTSP's packets travel (default: tcp)"),
      add_choice<bool>(app, "--reconnect", video.reconnect, {{"on", true}, {"off", false}},
                       "Keep trying a live source that fails (default: on)"),
      app.add_option_function<std::string>("--timeout", take_timeout,
                                           "For a silent stream (default: 10 to open, 5 between packets)")
          ->type_name("SECONDS")};
  return grouped("Sources", options);
}

inline void add_record_flags(CLI::App& app, Arguments::Records& records) {
  const auto add_path = [&](const char* flag, std::string& path, const char* type, const char* help) {
    return app.add_option(flag, path, help)->type_name(type)->check(not_empty);
  };
  CLI::Option* text = add_path("--save-txt", records.yolo_folder, "DIR", "A YOLO label file for each image or frame");
  CLI::Option* scores = app.add_flag("--save-conf", records.with_scores, "End each of their lines with the score");
  CLI::Option* coco = add_path("--save-coco", records.coco_file, "FILE", "COCO's list of results");
  CLI::Option* ids = add_path("--coco-ids", records.coco_ids, "FILE", "Annotations whose ids those results get");
  CLI::Option* csv = add_path("--save-csv", records.csv_file, "FILE", "A row for each detection");
  grouped("Files for other tools", {text, scores->needs(text), coco, ids->needs(coco), csv});
}

}  // namespace foveal::cli
