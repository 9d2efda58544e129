"""`cascade info`"""

from cascade.cli import options


def info(as_json: options.Json = False) -> None:
    """Print the version, the instruction sets and the number of threads."""
    import json

    import cascade

    facts = cascade.info()
    if as_json:
        print(json.dumps(facts))
        return
    for name, value in facts.items():
        print(f"{name}: {', '.join(value) if isinstance(value, list) else value}")
