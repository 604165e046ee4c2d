"""Maps the three source folders onto packages. Everything else is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("edge"), *find_packages("training"), "perigate.models", "perigate.subscribers.page"],
    package_dir={
        "perigate": "edge/perigate",
        "perigate.models": "models",
        "perigate_training": "training/perigate_training",
    },
    package_data={
        "perigate": ["py.typed"],
        "perigate.models": ["*.onnx", "*.npz", "*.json", "*.md"],
        "perigate.protocol": ["*.json"],
        "perigate.subscribers.page": ["*"],
        "perigate_training.evaluation": ["*.html"],
    },
)
