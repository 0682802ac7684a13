"""The words that name a record's schedule, protocol and machine, for captions."""

from fredbook.experiments import Record
from fredlib.losses import LOSSES


def schedule(distillation: Record, seed: bool = True) -> str:
    """Steps, batch and, unless it is turned off, seed of a `Distillation`'s record."""
    used = distillation["resolved"]
    words = {"real_batch": "{} real examples per class", "unroll": "an unroll of {}"}
    if not LOSSES[used["loss"]].real_batch_is_per_class:
        words["real_batch"] = "batches of {:,}"
    details = [text.format(used[name]) for name, text in words.items() if name in used]
    of = f" with {' and '.join(details)}" if details else ""
    return f"{used['steps']:,} steps{of}" + seed * f", seed {used['seed']}"


def protocol_name(trial: Record) -> str:
    """Networks, epochs and split of a `Trial`'s record."""
    used = trial.settings["evaluation"]
    networks = f"{used['networks']} network{'s' * (used['networks'] > 1)}"
    return f"{networks} of {used['epochs']:,} epochs, on the {trial['split']} split"


def machine(record: Record) -> str:
    """Processor, threads and PyTorch version of any record."""
    hardware, torch = record.provenance["hardware"], record.provenance["versions"]["torch"]
    threads = f"{hardware['threads']} thread{'s' * (hardware['threads'] > 1)}"
    return (
        f"{hardware['processor']}, {'with' if hardware['bfloat16'] else 'without'} bfloat16, "
        f"{threads}, PyTorch {torch.split('+')[0]}"
    )
