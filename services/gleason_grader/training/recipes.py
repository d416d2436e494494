"""How each kind of pipeline is trained."""

from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat, PositiveInt

from gleason_grader.pipelines.geometry import Geometry, Network
from gleason_grader.pipelines.manifest import ClassName
from gleason_grader.pipelines.preprocessing import Preprocessing
from gleason_grader.scoring.rules import Rule
from gleason_grader.training.labels import CLASSES


class Recipe(BaseModel, frozen=True, extra="forbid"):
    backbone: str | None = None  # a timm name; with none, the pyramid's own networks
    frozen_layers: int = 0  # of the backbone's leading modules, when training on a CPU
    geometry: Geometry
    preprocessing: Preprocessing = Preprocessing()
    classes: tuple[ClassName, ...] = CLASSES
    window_label: Literal["centre", "majority"] = "centre"
    refiner: Literal["svm", "logistic"] = "svm"
    floor_share: float = 0  # with none, the floor is a connected area
    rule: Rule
    folds: int = 4  # how many of the four are held out in turn
    steps: PositiveInt
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat
    weight_decay: float = 0.05
    dropout: float = 0.15  # before the last layers
    hidden_benign: float = 0  # the weight of "benign" as an answer under a cancer label, for coarse masks
    max_background: float = 0.3  # the share of a crop that a mask may leave unlabelled
    search_trials: int = 0
    seed: int = 0

    def summary(self) -> dict[str, Any]:
        """The settings that the manifest does not hold in any case."""
        return self.model_dump(
            exclude={"geometry", "preprocessing", "classes", "refiner", "floor_share", "rule"}
        )


RECIPES = {
    "dense": Recipe(
        backbone="convnext_pico.d1_in1k",
        frozen_layers=3,
        geometry=Geometry(
            mpp=1.0, networks=(Network(name="colour", patch_px=160, stride_px=32, vote_px=96),)
        ),
        classes=("benign", "gp3", "gp4", "gp5"),
        refiner="logistic",
        rule=Rule.NEEDLE_BIOPSY,
        steps=1400,
        learning_rate=3e-4,
        hidden_benign=0.1,
    ),
    "pyramid": Recipe(
        geometry=Geometry(
            mpp=1.0,
            networks=(
                Network(name="small", patch_px=100, stride_px=16, vote_px=100),
                Network(name="medium", patch_px=150, stride_px=32, vote_px=150),
                Network(name="large", patch_px=200, stride_px=48, vote_px=200),
            ),
        ),
        preprocessing=Preprocessing(equalisation=0.6, edge_gain=0.25),
        window_label="majority",
        rule=Rule.TWO_MOST_FREQUENT,
        steps=1500,
        learning_rate=2e-3,
    ),
    "inception": Recipe(
        backbone="inception_v3.tv_in1k",
        frozen_layers=16,  # through Mixed_7a
        geometry=Geometry(
            mpp=0.5, dense=False, networks=(Network(name="patch", patch_px=299, stride_px=299, vote_px=299),)
        ),
        preprocessing=Preprocessing(blur_px=1.3),
        classes=("stroma", "benign", "gp3", "gp4+"),
        floor_share=0.045,
        rule=Rule.ADJUSTED,
        steps=300,
        learning_rate=3e-4,
    ),
    # The pyramidal paper's comparison: its large patches, resized for a standard network.
    "baseline": Recipe(
        backbone="resnet50",
        geometry=Geometry(
            mpp=1.0, dense=False, networks=(Network(name="patch", patch_px=200, stride_px=50, vote_px=200),)
        ),
        window_label="majority",
        rule=Rule.TWO_MOST_FREQUENT,
        steps=1500,
        learning_rate=1e-4,
    ),
}
