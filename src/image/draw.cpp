#include "image/draw.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "image/paint.h"
#include "image/text.h"

namespace foveal::image {
namespace {

/// `right` and `bottom` are one past the last pixel.
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

Rect intersection(const Rect& a, const Rect& b) {
  return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right), std::min(a.bottom, b.bottom)};
}

int64_t area(const Rect& rect) {
  return int64_t{std::max(rect.right - rect.left, 0)} * std::max(rect.bottom - rect.top, 0);
}

Rect bounds(const Image& image) { return {0, 0, image.width(), image.height()}; }

/// Steps of the golden ratio round the hue circle keep any few classes far apart.
Colour colour_of(int class_id) {
  const double hue = 6 * std::fmod(0.58 + 0.6180339887 * std::abs(static_cast<double>(class_id)), 1.0);
  const auto channel = [&](double offset) {
    const double sector = std::fmod(hue + offset, 6.0);
    return static_cast<uint8_t>(245 - 225 * std::clamp(std::min(sector, 4 - sector), 0.0, 1.0));
  };
  return {channel(5), channel(3), channel(1)};
}

Colour ink_on(Colour paper) {
  const bool light = 299 * paper[0] + 587 * paper[1] + 114 * paper[2] > 130'000;
  return light ? Colour{0, 0, 0} : Colour{255, 255, 255};
}

void fill(Image& image, Rect rect, Colour colour) {
  rect = intersection(rect, bounds(image));
  for (int y = rect.top; y < rect.bottom; ++y) {
    for (int x = rect.left; x < rect.right; ++x) std::copy(colour.begin(), colour.end(), image.pixel(x, y));
  }
}

/// The line lies inside the box, so that one at the picture's edge shows in full.
void outline(Image& image, const Rect& box, int thickness, Colour colour) {
  fill(image, {box.left, box.top, box.right, box.top + thickness}, colour);
  fill(image, {box.left, box.bottom - thickness, box.right, box.bottom}, colour);
  fill(image, {box.left, box.top, box.left + thickness, box.bottom}, colour);
  fill(image, {box.right - thickness, box.top, box.right, box.bottom}, colour);
}

Rect to_pixels(const std::array<float, 4>& box, const Image& image) {
  // Unlike std::clamp, fmax turns NaN into the bound.
  const auto pixel = [](float value, int extent) {
    return static_cast<int>(std::lround(std::fmin(std::fmax(value, 0.0F), static_cast<float>(extent))));
  };
  return {pixel(box[0], image.width()), pixel(box[1], image.height()), pixel(box[2], image.width()),
          pixel(box[3], image.height())};
}

void draw_shape(Image& image, const LabelledBox& found, int thickness, Colour colour) {
  const auto width = static_cast<float>(thickness);
  if (found.rotated) {
    const auto corners = found.rotated->corners();
    for (size_t i = 0; i < corners.size(); ++i)
      paint_line(image, corners[i], corners[(i + 1) % corners.size()], width, colour);
  } else {
    outline(image, to_pixels(found.box, image), thickness, colour);
  }
  paint_keypoints(image, found.keypoints, width, colour);
}

/// What a caption sits on. The box around a rotated one touches it only at its corners, so there it is the highest.
Rect caption_base(const LabelledBox& found, const Image& image) {
  if (!found.rotated) return to_pixels(found.box, image);
  const auto [x, y] = std::ranges::min(found.rotated->corners(), {}, [](const auto& corner) { return corner[1]; });
  return to_pixels({x, y, x, y}, image);
}

struct Caption {
  TextMask text;
  Rect place;
  Colour paper;
};

/// The spot at a corner of the box, moved into the picture, that covers least of the captions placed before.
Rect find_place(int width, int height, const Rect& box, const Image& image, std::span<const Caption> placed) {
  Rect best;
  int64_t least = INT64_MAX;
  for (const int left : {box.left, box.right - width}) {
    for (const int top : {box.top - height, box.top, box.bottom - height, box.bottom}) {
      const int x = std::max(std::min(left, image.width() - width), 0);
      const int y = std::max(std::min(top, image.height() - height), 0);
      const Rect place = {x, y, x + width, y + height};
      int64_t covered = 0;
      for (const Caption& other : placed) covered += area(intersection(place, other.place));
      if (covered < least) {
        least = covered;
        best = place;
      }
    }
  }
  return best;
}

void draw_caption(Image& image, const Caption& caption) {
  const auto& [text, place, paper] = caption;
  fill(image, place, paper);
  const Colour ink = ink_on(paper);
  const int left = (place.left + place.right - text.width) / 2;
  const int top = (place.top + place.bottom - text.height) / 2;
  const Rect visible = intersection({left, top, left + text.width, top + text.height}, bounds(image));
  for (int y = visible.top; y < visible.bottom; ++y) {
    for (int x = visible.left; x < visible.right; ++x) {
      const int coverage = text.coverage[static_cast<size_t>(y - top) * text.width + (x - left)];
      for (size_t c = 0; c < 3; ++c) {
        image.pixel(x, y)[c] = static_cast<uint8_t>((ink[c] * coverage + paper[c] * (255 - coverage)) / 255);
      }
    }
  }
}

int text_height_for(const Image& image) {
  return std::max(14, static_cast<int>(std::sqrt(static_cast<double>(area(bounds(image)))) / 40));
}

/// Its place has the right size, and lies in the top left corner.
Caption caption_of(const LabelledBox& found, const Image& image) {
  const int margin = text_height_for(image) / 4;
  const bool legible = !found.label.empty() && can_draw(found.label);
  const std::string words = legible ? fmt::format("{} {:.2f}", found.label, found.score)
                                    : fmt::format("#{} {:.2f}", found.class_id, found.score);
  TextMask text = render_text(words, text_height_for(image), image.width() - 2 * margin);
  const Rect place = {0, 0, text.width + 2 * margin, text.height + margin};
  return {std::move(text), place, colour_of(found.class_id)};
}

}  // namespace

void draw_labels(Image& image, std::span<const LabelledBox> labels) {
  int top = 0;
  for (const LabelledBox& label : labels) {
    if (top >= image.height()) break;
    Caption caption = caption_of(label, image);
    caption.place.top += top;
    top = caption.place.bottom += top;
    draw_caption(image, caption);
  }
}

void draw_boxes(Image& image, std::span<const LabelledBox> boxes) {
  const double size = std::sqrt(static_cast<double>(area(bounds(image))));
  const int thickness = std::max(2, static_cast<int>(size / 280));

  std::vector<Caption> captions;
  for (const LabelledBox& found : boxes) {
    if (found.mask != nullptr && (found.mask->width != image.width() || found.mask->height != image.height())) {
      fail(ErrorKind::usage, "a mask of {}x{} cannot be drawn on a picture of {}x{}", found.mask->width,
           found.mask->height, image.width(), image.height());
    }
    Caption caption = caption_of(found, image);
    caption.place = find_place(caption.place.right, caption.place.bottom, caption_base(found, image), image, captions);
    captions.push_back(std::move(caption));
  }
  // Masks come first and captions last, so that nothing covers what is finer.
  for (size_t i = boxes.size(); i-- > 0;) {
    if (boxes[i].mask != nullptr) paint_mask(image, *boxes[i].mask, captions[i].paper);
  }
  for (size_t i = boxes.size(); i-- > 0;) draw_shape(image, boxes[i], thickness, captions[i].paper);
  for (size_t i = boxes.size(); i-- > 0;) draw_caption(image, captions[i]);
}

}  // namespace foveal::image
