"""The comparison itself must not forgive too much."""

from agreement import Agreement


def detection(left=0.0, score=0.9, class_id=0):
    return {"class_id": class_id, "score": score, "box": [left, 0, left + 100, 100]}


def tally(found, expected):
    agreement = Agreement(pixels=0.05, score=0.0005, iou_threshold=0.6, iou_margin=0.001)
    agreement.add("photo", found, expected)
    return agreement.agreeing, agreement.excused, len(agreement.disagreements)


def test_a_shifted_box_another_score_or_another_class_disagrees():
    assert tally([detection(0.04, 0.9004)], [detection()]) == (1, 0, 0)
    assert tally([detection(0.06)], [detection()]) == (0, 0, 1)
    assert tally([detection(score=0.901)], [detection()]) == (0, 0, 1)
    assert tally([detection(class_id=1)], [detection()]) == (0, 0, 2)
    assert tally([detection(), detection()], [detection()]) == (1, 0, 1)


def test_only_a_detection_at_a_threshold_may_come_or_go():
    assert tally([], [detection(score=0.2504)]) == (0, 1, 0)
    assert tally([], [detection(score=0.251)]) == (0, 0, 1)
    assert tally([detection(), detection(25, 0.5)], [detection()]) == (1, 1, 0)
    assert tally([detection(), detection(24, 0.5)], [detection()]) == (1, 0, 1)
