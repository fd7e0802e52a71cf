"""Who a batch waits for. The times are made up, and a step takes one second."""

from ghostfill.engine.scheduling.batch_delay import BatchDelay


def answered_twice(pause_s):
    delay = BatchDelay()
    delay.note_arrival("a", 0, 1)
    delay.note_answer("a", 1, 1)
    delay.note_arrival("a", 1 + pause_s, 1)
    delay.note_answer("a", 20, 1)
    return delay


def test_a_caller_who_pauses_is_not_waited_for():
    assert answered_twice(pause_s=5).remaining_s(20) == 0


def test_a_caller_who_never_pauses_is_waited_for_until_it_is_back():
    delay = answered_twice(pause_s=0.1)
    assert delay.remaining_s(20.25) == 0.75
    delay.note_arrival("a", 20.5, 1)
    assert delay.remaining_s(20.5) == 0


def test_answers_that_need_no_model_cannot_hold_a_batch_back_for_ever():
    delay = answered_twice(pause_s=0.1)
    delay.note_arrival("a", 20.5, 1)
    delay.note_answer("a", 20.75, 1)
    assert (delay.remaining_s(20.75), delay.remaining_s(21.5)) == (0.25, 0)
