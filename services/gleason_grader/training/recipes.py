"""How each kind of pipeline is trained."""

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from gleason_grader.pipelines.geometry import Geometry, Network
from gleason_grader.pipelines.preprocessing import Preprocessing
from gleason_grader.scoring.rules import Rule


class Recipe(BaseModel, frozen=True, extra="forbid"):
    geometry: Geometry
    preprocessing: Preprocessing
    rule: Rule
    steps: PositiveInt
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat
    weight_decay: float = 0.05
    max_background: float = Field(default=0.3, ge=0, le=1)  # the unlabelled share of a crop
    seed: int = 0


PYRAMID = Recipe(
    geometry=Geometry(
        mpp=1.0,
        networks=(
            Network(name="small", patch_px=100, stride_px=16),
            Network(name="medium", patch_px=150, stride_px=32),
            Network(name="large", patch_px=200, stride_px=48),
        ),
    ),
    preprocessing=Preprocessing(equalisation=0.6, edge_gain=0.25),
    rule=Rule.TWO_MOST_FREQUENT,
    steps=1500,
    learning_rate=2e-3,
)
