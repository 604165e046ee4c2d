import cv2
import numpy as np
import pytest

import perigate
from perigate.capture.recorded import open_recorded
from perigate.capture.source import Frame, Playback
from perigate.core.vocabulary import Prompt
from perigate.liveness.blink import BlinkDetector
from perigate.protocol.messages import PromptMessage
from perigate.simulation.eyelids import close_eye
from perigate_training.augment.prints import ATTACKS, print_attack
from perigate_training.evaluation.liveness import challenge, contrary, draw_answers, obedient, replaying
from support import decide, outcomes

AHEAD, SHUT = Prompt.LOOK_AHEAD, Prompt.BLINK


@pytest.fixture(scope="module")
def pictures(pipeline, member):
    portrait = cv2.resize(member[20:220, 120:330], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return draw_answers(portrait, pipeline.locator.find(portrait))


@pytest.fixture(scope="module")
def views(pipeline, pictures):
    return {prompt: pipeline.analyse(picture) for prompt, picture in pictures.items()}


def blinks(observations):
    detector = BlinkDetector()
    return sum(detector.watch(number / 30, seen) for number, seen in enumerate(observations))


def test_a_blink_is_open_then_shut_then_open(views):
    opened, shut = [views[AHEAD]], [views[SHUT]]
    assert blinks(opened * 5 + shut * 3 + opened) == 1
    assert (
        blinks(opened * 5 + shut * 3) == blinks(shut * 3 + opened * 5) == blinks(opened * 5 + shut * 60 + opened) == 0
    )


def test_a_wink_or_a_blink_in_changing_light_is_no_blink(pipeline, pictures, views):
    wink = pictures[AHEAD].copy()
    close_eye(wink, views[AHEAD].eyes.landmarks[0].copy(), np.random.default_rng(0))
    for middle in (wink, pictures[SHUT] // 2, cv2.GaussianBlur(pictures[SHUT], (0, 0), 2)):
        assert blinks([views[AHEAD]] * 5 + [pipeline.analyse(middle)] * 3 + [views[AHEAD]] * 2) == 0


@pytest.mark.parametrize("attack", ATTACKS)
def test_a_print_of_a_member_is_recognised_and_never_matched(enrolled, pipeline, member, attack):
    frames = print_attack(member, pipeline.locator.find(member).axis, attack, 50, np.random.default_rng(0))
    results = {decision.outcome for decision in decide(enrolled, Playback(frames))}
    assert "not_live" in results
    assert "match" not in results


@pytest.mark.parametrize("name", ["brbk7n", "lbax4n", "sbwe5n"])
def test_a_real_blink_is_matched(data, config, name):
    path = data / "grid" / f"{name}.mpg"
    perigate.enroll(name, [path], config)
    with open_recorded(path) as video:
        assert outcomes(decide(config, video)) == [("match", name)]


def test_the_challenge_passes_right_answers_only(views):
    for seed in range(5):
        assert challenge(views, obedient, seed)[0]
        assert not challenge(views, contrary, seed)[0]
        assert not challenge(views, lambda _: AHEAD, seed)[0]
        assert not challenge(views, lambda prompts: obedient(prompts, delay=60), seed)[0]


def test_a_recording_cannot_follow_the_challenge(views):
    everything = [AHEAD] * 9 + [Prompt.LOOK_LEFT] * 5 + [AHEAD] * 4 + [Prompt.LOOK_RIGHT] * 5 + [AHEAD] * 4 + [SHUT] * 3
    assert not any(challenge(views, replaying(everything), seed)[0] for seed in range(100))
    passed, recording = challenge(views, obedient, 9999)
    assert passed
    assert sum(challenge(views, replaying(recording), seed)[0] for seed in range(300)) <= 2
    assert not any(challenge(views, replaying(recording), seed, failures=1)[0] for seed in range(300))


def test_following_the_published_prompts_gives_a_match(enrolled, pictures):
    config, prompts = enrolled.changed({"visits.liveness": "challenge"}), [AHEAD]

    def person():
        for number in range(600):
            event = subscriber.receive(0.002)
            prompts.append(event.prompt if isinstance(event, PromptMessage) else prompts[-1])
            if prompts[-1] is Prompt.NONE:
                return
            yield Frame(pictures.get(obedient(prompts, delay=5), pictures[AHEAD]), number / 30)

    decisions = []
    with perigate.Service(config, decisions.append) as service, perigate.Subscriber(topics=["prompt"]) as subscriber:
        service.wait_for_subscriber("prompt")
        service.run(Playback(person()))
    assert [(decision.person, decision.liveness) for decision in decisions] == [("17", "challenge")]
