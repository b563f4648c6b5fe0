"""When a run validates, and on how many episodes it validates and tests, under "auto".

All of it follows from what training has done so far, and nothing from the budget. So a run that is
extended equals an unbroken one.
"""

from evoyard.config.schema import AUTO, Config, EvaluationOptions
from evoyard.records.progress import Progress

VALIDATION_SHARE = 0.1  # Of training's steps, for all validations but the last.
TRAINING_EPISODES_PER_VALIDATION, TRAINING_EPISODES_PER_TEST = 128, 10
MOST_VALIDATION_EPISODES, MOST_TEST_EPISODES = 4096, 10_000
MOST_UNTRAINED_EPISODES = 256
CHANCES_PER_DOUBLING = 16  # To validate, while the iterations double.


def next_validation(options: EvaluationOptions, done: int) -> int:
    """Return the first iteration after those done at which a run may validate."""
    if (every := options.validate_every) == AUTO:
        every = max(1, _power_of_two(done) // CHANCES_PER_DOUBLING)
    return (done // every + 1) * every


def validates(options: EvaluationOptions, progress: Progress) -> bool:
    """Say whether a run validates after its latest iteration."""
    is_affordable = progress.validation_steps <= VALIDATION_SHARE * progress.steps
    return next_validation(options, progress.iteration - 1) == progress.iteration and (
        is_affordable or options.validate_every != AUTO
    )


def episodes_to_validate(config: Config, trained: int) -> int:
    """Return the episodes to validate on, after so many of training."""
    if (count := config.evaluation.validation_episodes) != AUTO:
        return count
    share = _power_of_two(trained // TRAINING_EPISODES_PER_VALIDATION)
    return min(MOST_VALIDATION_EPISODES, max(4 if config.task.is_costly else 32, share))


def episodes_to_test(config: Config, trained: int = 0) -> int:
    """Return the episodes to test on, after so many of training."""
    if (count := config.evaluation.test_episodes) != AUTO:
        return count
    fewest = 100 if config.task.is_costly else MOST_TEST_EPISODES
    return min(MOST_TEST_EPISODES, max(fewest, trained // TRAINING_EPISODES_PER_TEST))


def untrained_episodes(tested: int) -> int:
    """Return the episodes that untrained policies play, for comparison with a test of so many."""
    return min(MOST_UNTRAINED_EPISODES, max(8 if tested == 1 else min(8, tested), tested // 10))


def _power_of_two(number: int) -> int:
    """Round down to one."""
    return 1 << number.bit_length() >> 1
