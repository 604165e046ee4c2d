"""The model card of a bundle that `perigate train` wrote."""

from collections import defaultdict

from perigate.bundle import Bundle
from perigate_training.data.labelled import Labelled
from perigate_training.data.photographs import Photograph
from perigate_training.evaluation.segmentation import LayerScores
from perigate_training.plan import Plan

TEACHER = """
The embedding started from dlib's face network, and learned to imitate it. Davis King trained that on about three
million pictures of 7,485 people, from FaceScrub, VGG Face and the web, and put it in the public domain.
"""


def comparison_table(comparison: dict[str, LayerScores]) -> str:
    columns = {name: scores.iou | {"mean": scores.mean_iou} for name, scores in comparison.items()}
    lines = ["| IoU       | " + " | ".join(f"{name:22}" for name in columns) + " |", "|---" * (len(columns) + 1) + "|"]
    for label in columns["new"]:
        cells = (
            f"{each[label].value:.3f} ({each[label].low:.3f} to {each[label].high:.3f})" for each in columns.values()
        )
        lines.append(
            f"| {label:9} | "
            + " | ".join(f"{'not in the labels' if 'nan' in cell else cell:22}" for cell in cells)
            + " |"
        )
    return "\n".join(lines)


def write_card(
    plan: Plan,
    bundle: Bundle,
    base: Bundle,
    labelled: Labelled,
    photographs: list[Photograph],
    comparison: dict[str, LayerScores],
) -> str:
    people = defaultdict(list)
    for photograph in photographs:
        people[photograph.collection].append(photograph.person)
    sets = "\n".join(f"- {name!r}: {len(each)} pictures of {len(set(each))} people" for name, each in people.items())
    card = f"""# Model card: bundle {bundle.id}

{"Fine-tuned" if plan.fine_tune else "Trained"} here: {", ".join(plan.parts)}.
Recipe `{plan.recipe}`, seed {plan.seed}, effort {plan.effort:g}.
Any other part is from bundle {base.id}, whose card gives its data, credits and limits.

## Training data

{sets}

The segmenter had {len(labelled.train)} labelled pictures. Masks, hoods, goggles and closed eyes were simulated.
Whoever ran the training answers for the consent of the people shown.
"""
    if plan.teacher:
        card += TEACHER
    if comparison:
        held_out = (
            f"{len(labelled.test)} pictures of {len({example.person for example in labelled.test})} held-out people"
        )
        card += f"\n## Segmentation\n\nOn {held_out}, with 95% intervals:\n\n{comparison_table(comparison)}\n"
    return card
