"""Fit, try the candidates on rows that the fit has not seen, and refit the winner on everything."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from planner.fitted.drafting import Drafter
from planner.fitted.fitting import fit_model
from planner.fitted.logbook import LEAST_ROWS, Logbook, logbook
from planner.fitted.pricing import set_prices, stretched, with_rules
from planner.fitted.replay import Run, World, drawn_world, recorded_world, replay, scores
from planner.lifetime import allowances
from planner.network import Network
from planner.progress import report
from planner.remarks import NO_READING
from planner.travel import travel_costs
from runtime.errors import InputError
from runtime.fitted.rules import FittedRules, Floats, Model, Warp
from runtime.plan import Forecast, Plan
from runtime.station import Station

HELD_OUT = 0.25
# A trial is this many node-queries long, within the limits below.
TRIAL_CELLS = 30_000
TRIAL_QUERIES = (30, 500)
ORDER_ROWS = 4000
# A simple rule or a shorter tour must lead by this many standard errors: both go stale more easily,
# and a short trial is often won by luck.
CLEAR_LEAD = 2.0
# Intervals are widened to hold this much of the trial, as later rows stray further than its do.
COVERED = 0.915
SIMPLE_RULES = {
    "shortlist": "reading a shortlist",
    "winners": "re-reading the last winners",
}


class Trial(NamedTuple):
    plan: Plan
    run: Run
    ideal: Floats
    found: Floats


def plan_fitted(network: Network, seed: int) -> Plan:
    _refuse_the_meaningless(network)
    costs, book = travel_costs(network), logbook(network)
    queries = int(np.clip(TRIAL_CELLS // len(network.nodes), *TRIAL_QUERIES))
    if book is None:
        world = drawn_world(network, queries, seed)
        drafter = final_drafter = Drafter(network, costs, world, seed)
        model = final = _linear_model(world)
    else:
        report("Fitting the history")
        world, earlier = _hold_out(network, book, queries, seed)
        model = fit_model(earlier, network.question.sign, seed)
        final = fit_model(book, network.question.sign, seed)
        drafter, final_drafter = (
            Drafter(network, costs, recorded_world(network, rows, seed, ORDER_ROWS), seed)
            for rows in (earlier, book)
        )
    report("Trying the plan on held-out queries")
    limits = {tuple(drafter.tour(limit)): limit for limit in reversed(drafter.limits())}
    drafts = (drafter.draft(model, list(tour)) for tour in reversed(limits) if tour)
    trials = [_try(set_prices(network, draft, world), world) for draft in drafts]
    best = _simple_if_better(network, reduce(_clearly_better, trials), world)
    rules = best.plan.rules
    assert isinstance(rules, FittedRules)
    if len(best.run.misses) >= 100:
        reach = final.reach * float(np.quantile(best.run.misses, COVERED))
        final = replace(final, reach=round(max(final.reach, min(4.0, reach)), 3))
    tour = final_drafter.tour(limits[best.plan.tour]) or list(best.plan.tour)
    plan = replace(final_drafter.draft(final, tour), rules=replace(rules, model=final))
    plan = replace(plan, forecast=_forecast(plan, best))
    notes = (*costs.notes, *_unpaid_notes(plan), *_notes(rules, book, world, best))
    return replace(plan, forecast=replace(plan.forecast, notes=notes))


def _refuse_the_meaningless(network: Network) -> None:
    if network.question.objective == "collect":
        raise InputError(
            "`objective: collect` needs stated priors, and no budget.lifetime or query.alarm:"
            " those all serve to name the best node. Use `objective: select`"
        )
    if network.travel.relay:
        raise InputError(
            "travel.relay cannot go with history, budget.lifetime, or query.alarm under"
            " budget.average: the station must decide between one node and the next. Drop `relay`"
        )
    if network.budget.lifetime_s is not None:
        allowances(network)


def _hold_out(network: Network, book: Logbook, queries: int, seed: int) -> tuple[World, Logbook]:
    """Return the last queries and the rows before them. A very short history must serve as both."""
    if len(book) < 2 * LEAST_ROWS:
        return recorded_world(network, book, seed), book
    later = book.rows(slice(int(len(book) * (1 - HELD_OUT)), None))
    world = recorded_world(network, later, seed, queries)
    return world, book.rows(slice(int(np.searchsorted(book.times_s, world.times_s[0]))))


def _linear_model(world: World) -> Model:
    spread = float(world.truths.std()) or 1.0
    return Model(Warp(float(world.truths.mean()), 1000 * spread, 1000.0))


def _try(plan: Plan, world: World) -> Trial:
    run = replay(Station(stretched(plan)), world)
    return Trial(plan, run, *scores(world, plan.question, run.chosen))


def _simple_if_better(network: Network, best: Trial, world: World) -> Trial:
    """Simple rules know nothing of batteries, alarms or noisy nodes, so those keep the model."""
    stated = any(node.prior for node in network.nodes)
    if stated or network.budget.lifetime_s is not None or network.question.alarm is not None:
        return best
    modelled = best.plan
    for rule in SIMPLE_RULES:
        best = _clearly_better(best, _try(with_rules(modelled, simple=rule), world))
    return best


def _clearly_better(holder: Trial, challenger: Trial) -> Trial:
    lead = challenger.found - holder.found
    return challenger if lead.mean() > CLEAR_LEAD * _standard_error(lead) else holder


def _standard_error(series: Floats) -> float:
    """Neighbouring queries go together, so the error is that of the means of runs of them."""
    means = [run.mean() for run in np.array_split(series, min(10, len(series)))]
    return float(np.std(means)) / math.sqrt(max(1, len(means) - 1))


def _forecast(plan: Plan, trial: Trial) -> Forecast:
    sign, run, tour = plan.question.sign, trial.run, list(plan.tour)
    # A trial may end in debt, which a station that runs on has to pay back.
    average = plan.budget.average
    kept = average / run.spent * (1 - 1e-12) if average is not None and run.spent > average else 1.0
    return Forecast(
        expected=sign * float(trial.found.mean()),
        sensing=kept * float(run.sensing.mean()),
        travel=kept * float(run.travel.mean()),
        error=_standard_error(trial.ideal - trial.found),
        ideal=sign * float(trial.ideal.mean()),
        visits=tuple((kept * run.visits[tour]).round(4).tolist()),
        energy=tuple(float(f"{energy:.4g}") for energy in kept * run.energy[tour]),
    )


def _unpaid_notes(plan: Plan) -> list[str]:
    if plan.budget.average is None or sum(plan.forecast.visits) >= 0.9:
        return []
    if not any(plan.forecast.visits):
        return [NO_READING]
    return ["The budget pays for under one call a query, so some answers are inferred alone."]


def _notes(rules: FittedRules, book: Logbook | None, world: World, trial: Trial) -> list[str]:
    if book is None:
        return []
    unseen = "which its fit had not seen" if len(book) >= 2 * LEAST_ROWS else "all fitted on"
    notes = [f"The forecast replays {len(world)} of the history's last rows, {unseen}."]
    if np.array_equal(trial.ideal, trial.found):
        notes.append("It was right in all of them. Expect a small regret, from rarer events.")
    if np.isfinite(world.truths).mean() < 0.5:
        notes.append(
            "Most nodes have no reading in those rows, so the forecast understates both regret"
            " and spending. A spell of polling every node would give a true one."
        )
    if rules.price <= rules.least_price and trial.run.spent < 0.9 * (
        trial.plan.budget.average or 0
    ):
        notes.append("More readings would add next to nothing there, so it saves the rest.")
    if rules.simple:
        notes.append(f"There, {SIMPLE_RULES[rules.simple]} beat the model, so the plan does that.")
    return notes
