"""The comparison behind `request_met`."""

import pytest

from vocabsmith.checks.request import Between, Request, request_check


@pytest.mark.parametrize(
    ("what", "wanted", "found", "detail"),
    [
        ("it", "bpe", "unigram", "it is 'unigram', and should be 'bpe'"),
        ("it", Between(1000, 1000), 999, "it is 999, and should be 1,000"),
        ("it", Between(most=0.05), 0.0612345, "it is 0.0612, and should be at most 0.05"),
        ("it", Between(2, 3), 4, "it is 4, and should be at least 2 and at most 3"),
        ("it", ["a", "b"], {"a", "c"}, "it is ['a', 'c'], and should be ['a', 'b']"),
        ("the id of {!r}", {"a": 0, "b": 1}, {"a": 0}, "the id of 'b' is missing, and should be 1"),
    ],
)
def test_a_failure_says_what_was_found_and_wanted(what, wanted, found, detail):
    check = request_check([Request("other", "it", 1, 1), Request("size", what, wanted, found)])
    assert check.passed is False and check.detail.startswith(f"size was not met: {detail}.")


def test_a_pass_names_the_settings_that_asked_for_something():
    requests = [
        Request("pin", "the id of {!r}", {}, {"a": 1}),
        Request("by", "the id of {!r}", {"a": 1}, {"a": 1, "b": 0}),
        Request("template", "it", "bos", {"bos", "eos"}),
    ]
    assert request_check(requests[:1]) is None
    assert request_check(requests[:2]).detail == "The saved files agree with the setting `by`."
    assert request_check(requests).detail.endswith("the settings `by` and `template`.")
