from benchmarks.slow_link import flood


def test_off_and_the_end_overtake_a_snapshot_and_masks_do_not_pile_up(mosquitto, impatient, tmp_path):
    for number, result in enumerate(flood(mosquitto.start(), tmp_path, rounds=2, seconds=0.8), 1):
        assert not result["snapshot_arrived"]
        assert number < result["waiting"] <= number + 3
