import dataclasses

record_types = [dataclasses.make_dataclass(f"Record{number}", ["key", "value"]) for number in range(30)]
