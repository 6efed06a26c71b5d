"""The names that the detector gives."""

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
