"""The names that the detector and the recogniser give."""

UNKNOWN = "item"
PERSON = "person"
LABELS = (
    UNKNOWN,
    PERSON,
    "phone",
    "wallet",
    "keys",
    "bag",
    "headphones",
    "clothing",
    "glasses",
    "bottle",
    "umbrella",
    "laptop",
    "book",
    "watch",
    "toy",
    "litter",
)
