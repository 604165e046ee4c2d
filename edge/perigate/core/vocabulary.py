"""The named answers that users and subscribers see."""

from enum import StrEnum


class Outcome(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    NOT_LIVE = "not_live"
    UNUSABLE = "unusable"


class Reason(StrEnum):
    """Why a frame was skipped, or a visit did not end in a match."""

    NO_EYES = "no_eyes"
    TOO_FAR = "too_far"
    DARK = "dark"
    BLURRED = "blurred"
    TURNED_AWAY = "turned_away"
    EYES_CLOSED = "eyes_closed"
    COVERED = "covered"
    UNREADABLE = "unreadable"
    UNKNOWN = "unknown"
    AMBIGUOUS = "ambiguous"
    SEVERAL_PEOPLE = "several_people"
    TOO_MANY_TRIES = "too_many_tries"
    NO_ANSWER = "no_answer"
    WRONG_ANSWER = "wrong_answer"


class Proof(StrEnum):
    """The liveness check that was passed, from the weakest to the strongest."""

    NONE = "none"
    BLINK = "blink"
    CHALLENGE = "challenge"

    def satisfies(self, required: "Proof") -> bool:
        strength = list(Proof).index
        return strength(self) >= strength(required)


class Prompt(StrEnum):
    """What the person should do now. Left and right are their own."""

    NONE = "none"
    LOOK_AHEAD = "look_ahead"
    LOOK_LEFT = "look_left"
    LOOK_RIGHT = "look_right"
    BLINK = "blink"
    COME_CLOSER = "come_closer"
    MORE_LIGHT = "more_light"
    HOLD_STILL = "hold_still"
    OPEN_EYES = "open_eyes"
    UNCOVER_EYES = "uncover_eyes"
    TURN_SLIGHTLY = "turn_slightly"
    WAIT = "wait"


class EyeState(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    HIDDEN = "hidden"
    UNCLEAR = "unclear"  # looks open, but no cornea could be made out


# For each fault of a frame: what to do at the door, and what to say of a picture.
REMEDIES = {
    Reason.NO_EYES: (Prompt.LOOK_AHEAD, "no eyes found"),
    Reason.UNREADABLE: (Prompt.NONE, "no picture could be read"),
    Reason.TOO_FAR: (Prompt.COME_CLOSER, "too far: the eyes must be 40 pixels apart"),
    Reason.DARK: (Prompt.MORE_LIGHT, "too dark"),
    Reason.BLURRED: (Prompt.HOLD_STILL, "blurred, grainy or washed out"),
    Reason.TURNED_AWAY: (Prompt.LOOK_AHEAD, "turned away from the camera"),
    Reason.EYES_CLOSED: (Prompt.OPEN_EYES, "eyes closed"),
    Reason.COVERED: (Prompt.UNCOVER_EYES, "an eye is covered, or the eyes or brows are hidden, as by sunglasses"),
    Reason.SEVERAL_PEOPLE: (Prompt.WAIT, "more than one person is about as near"),
}
