"""The results as a Markdown table."""

from timed.jobs import AMOUNTS, JOBS, SIZES

WAYS = {"command_line": "Command line", "python": "Python", "http": "HTTP"}


def table(results):
    yield f"| Command | Input | {' | '.join(WAYS.values())} |"
    yield "|---" * (2 + len(WAYS)) + "|"
    for job in JOBS.values():
        sizes = [size for size in job.sizes if size in results.get(job.name, {})]
        for size in sizes:
            command, comma, remark = job.name.partition(",")
            name = f"`{command}`{comma}{remark}" if size == sizes[0] else ""
            amounts = ", ".join(_amount(unit, size) for unit in job.units)
            costs = " | ".join(cell(results[job.name][size].get(way, "")) for way in WAYS)
            yield f"| {name} | {amounts} | {costs} |"


def cell(cost):
    if isinstance(cost, str):
        return cost
    seconds, cpu_seconds, megabytes = cost
    return f"**{_time(seconds)}** / {_time(cpu_seconds)} / {megabytes:,.0f}"


def _amount(unit, size):
    amount = AMOUNTS[unit][SIZES.index(size)]
    return f"{amount:,} {unit.replace('records', 'record').removesuffix('s') if amount == 1 else unit}"


def _time(seconds):
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}"
