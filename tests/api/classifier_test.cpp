#include <cmath>

#include "colours.h"

namespace foveal::test {
namespace {

Classifier load_classifier(const ClassifierOptions& options, int batch = 0) {
  return Classifier::from_bytes(tint_model().data(), tint_model().size(), {.device = "cpu", .batch = batch}, options);
}

TEST(Classifier, RanksAnyNumberOfFrames) {
  const Classifier classifier = load_classifier({.family = "plain", .labels = {"red", "green", "blue"}, .top = 9}, 2);
  EXPECT_EQ(classifier.top(), 3);
  EXPECT_EQ(classifier.family(), "plain");
  const auto red = painted(0, 0), green = painted(1, 1), blue = painted(2, 2);
  const std::vector<Ranking> rankings = classifier.classify_batch({view_of(blue), view_of(red), view_of(green)});
  ASSERT_EQ(rankings.size(), 3U);
  EXPECT_EQ(rankings[0][0].label + rankings[1][0].label + rankings[2][0].label, "blueredgreen");
  EXPECT_NEAR(rankings[0][0].score, 1 / (1 + 2 * std::exp(-255.0 / 64)), 1e-6);

  ClassifierContext context(classifier);
  context.enqueue({view_of(green)});
  EXPECT_EQ(context.wait().at(0).at(0).class_id, 1);
  EXPECT_THROW(context.wait(), Error);
}

TEST(Classifier, TakesInputOptions) {
  const auto red = painted(0, 0);
  ClassifierOptions options = {.channel_order = ChannelOrder::bgr, .top = 1};
  EXPECT_THROW(load_classifier(options), Error);
  options.input.mean = {{0, 0, 2}};
  const Ranking whole = load_classifier(options).classify(view_of(red));
  EXPECT_EQ(whole.at(0).label, "2");
  EXPECT_NEAR(whole.at(0).score, 1 / (1 + 2 * std::exp(2 - 255.0 / 64)), 1e-6);

  // The painted corner is cut off.
  options.input = {Fit::crop, Filter::antialias_cubic, 0.5, options.input.mean};
  EXPECT_EQ(load_classifier(options).classify(view_of(red)).at(0).class_id, 0);
}

}  // namespace
}  // namespace foveal::test
