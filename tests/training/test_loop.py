import threading
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import evoyard
from evoyard import Box, Discrete, Search, State, Task
from evoyard.engine import rollouts
from evoyard.testing.runs import trace_of
from evoyard.training.testing import half_interval
from support import FEW, names, quick

OPTIMIZERS = names("optimizer")
FORAGE = {
    "task": "forage",
    "schedule": [{"until": 4, "task.exploration": 1.0, "evaluation.episodes": 3}],
}


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_run_is_the_same_at_any_thread_count_and_however_it_is_extended(optimizer, monkeypatch):
    work, threads = rollouts.RolloutWorker.work, set()

    def noted(*arguments):
        threads.add(threading.get_ident())
        work(*arguments)

    monkeypatch.setattr(rollouts.RolloutWorker, "work", noted)
    monkeypatch.setattr(rollouts, "SHARED_SECONDS", 0.0)
    config = quick(9, optimizer=optimizer, **FORAGE)
    config["evaluation"] = FEW | {"validation_episodes": 40}  # So that a learner has some to share.
    whole = evoyard.run(config, threads=1)
    assert len(threads) == 1
    assert trace_of(evoyard.run(config, threads=2)) == trace_of(whole)
    assert len(threads) > 1
    evoyard.run(config, budget={"iterations": 3}, out="run")
    evoyard.resume("run", budget={"iterations": 8, "steps": whole.history[4]["steps"] + 1})
    extended = evoyard.resume("run", budget={"iterations": 9, "steps": 10**9})
    assert trace_of(extended) == trace_of(whole)
    assert extended.test_score == whole.test_score == evoyard.evaluate("run").test_score
    assert trace_of(evoyard.run(config, seed=1)) != trace_of(whole)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(("limit", "amount"), [("evaluations", 250), ("steps", 70_000)])
def test_budgets_are_never_exceeded_and_are_used(optimizer, limit, amount):
    result = evoyard.run(
        task="cartpole",
        optimizer=optimizer,
        evaluation=FEW | {"episodes": 1},
        budget={limit: amount},
    )
    largest = max(np.diff([0] + [row[limit] for row in result.history]))
    sample = amount / 32 if limit == "steps" else 0  # The next iteration may start with one.
    assert amount - sample - 3 * largest < getattr(result, limit) <= amount
    assert result.stopped_by == limit


def test_a_target_and_a_time_end_a_run():
    result = evoyard.run(task="cartpole", budget={"target": 200})
    assert all((row["validation_score"] or 0) < 200 for row in result.history[:-1])
    assert result.history[-1]["validation_score"] >= 200
    assert evoyard.run(task="cartpole", budget={"seconds": 0.05}).stopped_by == "seconds"


def test_a_budget_below_one_iteration_is_refused():
    with pytest.raises(evoyard.InputError, match=r"budget\.steps is less than one iteration"):
        evoyard.run("forage-pso", budget={"steps": 1000})


class Lottery(Task):
    """One step, with a reward that is exponential with mean `prize`, plus what `flaw` adds."""

    name = "lottery"
    observations, actions, step_limit = Box(0, 1), Discrete(2), 1
    prize: float = 1.0
    flaw: str = "none"

    def reset(self, rng):
        return (-np.log(rng.uniform()),)

    def observe(self, state, agent):
        return (1.0,)

    def step(self, state, agent, action):
        if self.flaw == "all" or (self.flaw != "none" and action == 1):
            return state, np.inf if self.flaw == "infinite" else np.nan, True
        return state, self.prize * state[0], True


class Hoarder(Search):
    name = "hoarder"

    def start(self, rng):
        return State(remembered=self.space.sample(rng, 1), remembered_scores=np.zeros(1))

    def ask(self, state, rng):
        return self.space.sample(rng, 2)

    def tell(self, state, genomes, scores, rng):
        HEARD.append((state.remembered_scores[0], *scores))
        state.remembered_scores = scores[:1]


HEARD = []


def test_a_schedule_rescores_what_is_remembered_and_spares_validation():
    HEARD.clear()
    result = evoyard.run(
        quick(4), task=Lottery, optimizer=Hoarder, schedule=[{"until": 2, "task": {"prize": -1.0}}]
    )
    remembered, first, second = np.array(HEARD).T
    assert (first == second).all()  # All candidates meet the same episodes.
    assert len(set(first)) == 4  # Each iteration draws new ones.
    assert np.sign(first).tolist() == [-1, -1, 1, 1]
    assert remembered[1:].tolist() == [first[0], first[2], first[2]]
    assert [row["evaluations"] for row in result.history] == [2, 4, 7, 9]
    assert result.history[1]["validation_score"] == result.history[3]["validation_score"] > 0


@pytest.mark.parametrize("optimizer", ["pso", "ga"])
def test_reevaluation_scores_the_remembered_in_each_iteration(optimizer):
    result = evoyard.run(
        quick(3), task=Lottery, optimizer={"name": optimizer, "population": 6, "reevaluate": True}
    )
    assert result.evaluations == 18 + 2 * (6 if optimizer == "pso" else 1)


@pytest.mark.parametrize("optimizer", names("optimizer", Search))
@pytest.mark.parametrize("flaw", ["nan", "infinite"])
def test_scores_that_are_not_finite_never_win(optimizer, flaw):
    result = evoyard.run(quick(), task=Lottery(flaw=flaw), optimizer=optimizer)
    assert result.policy.act([1]) == 0
    assert np.isfinite(result.test_score)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_run_with_nothing_finite_stops_and_says_so(optimizer):
    with pytest.raises(evoyard.EvoyardError, match=r"no finite score|numbers are finite"):
        evoyard.run(quick(10**6), task=Lottery(flaw="all"), optimizer=optimizer)


def test_the_interval_covers_the_truth_95_times_in_100():
    config = quick(1, task=Lottery, optimizer="random", evaluation=FEW | {"test_episodes": 1000})
    intervals = np.array([evoyard.run(config, seed=seed).test_interval for seed in range(300)])
    assert np.mean((intervals[:, 0] < 1) & (intervals[:, 1] > 1)) == pytest.approx(0.95, abs=0.035)
    for count in (2, 60, 61, 500):
        scores = np.arange(count, dtype=float)
        assert half_interval(scores) == pytest.approx(
            stats.t.ppf(0.975, count - 1) * stats.sem(scores), rel=1e-4
        )


def test_the_saved_policy_is_the_best_on_validation():
    result = evoyard.run(quick(20), task="cartpole", optimizer="random")
    assert result.validation_score == max(row["validation_score"] for row in result.history[1::2])
    assert (
        result.history[result.chosen_iteration - 1]["validation_score"] == result.validation_score
    )


def test_runs_in_threads_equal_the_same_runs_alone():
    configs = [quick(12, task="forage", optimizer=name, seed=2**70 + 1) for name in OPTIMIZERS]
    together = {}

    def work(index):
        together[index] = trace_of(evoyard.run(configs[index]))

    threads = [threading.Thread(target=work, args=(index,)) for index in range(len(configs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert together == {
        index: trace_of(evoyard.run(config)) for index, config in enumerate(configs)
    }


@pytest.mark.parametrize("optimizer", ["pso", "sga"])
def test_memory_grows_by_no_more_than_the_history(optimizer):
    def peak(iterations):
        tracemalloc.start()
        evoyard.run(quick(iterations), task=Lottery, optimizer=optimizer)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    evoyard.run(quick(), task=Lottery, optimizer=optimizer)
    assert (peak(600) - peak(100)) / 500 < 2000  # Bytes for each row. One swarm has 25,000.
