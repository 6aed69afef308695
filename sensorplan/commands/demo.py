"""`sensorplan demo`"""

from sensorplan.commands.options import AsJson, Seed

RUNS = 500


def demo(seed: Seed = 0, as_json: AsJson = False) -> None:
    """Plan a bundled greenhouse, and run the plan on emulated nodes."""
    from importlib.resources import as_file, files

    from planner.planning import plan
    from sensorplan.network.loading import load_network
    from sensorplan.outlook import outlook_fields, say_outlook
    from sensorplan.signals import drawn_world
    from sensorplan.simulating import run_trial, say_trial
    from sensorplan.terminal import progress, say, say_json

    with progress():
        with as_file(files("sensorplan") / "bundled" / "greenhouse.yaml") as path:
            network = load_network(path)
        made = plan(network, seed=seed)
        trial = run_trial(made, drawn_world(made, RUNS, seed), seed, network.emulation, network)
    if as_json:
        say_json({"plan": outlook_fields(made), "simulation": trial.fields()})
        return
    say_outlook(made)
    say()
    say_trial(trial)
    say()
    say("Next, with a log of your own: sensorplan init readings.csv --find highest")
