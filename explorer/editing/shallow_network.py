"""A network with one hidden layer that reads a latent. It predicts what a picture would show, with no rendering."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class ShallowNetwork:
    """`linear · w + output · silu(hidden · w + hidden_bias) + bias`"""

    linear: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    bias: np.ndarray

    def __call__(self, w: np.ndarray) -> np.ndarray:
        inner = w @ self.hidden.T + self.hidden_bias
        return w @ self.linear.T + (inner * expit(inner)) @ self.output.T + self.bias

    def jacobian(self, w: np.ndarray) -> np.ndarray:
        """[outputs, latent] at one latent."""
        inner = self.hidden @ w + self.hidden_bias
        gate = expit(inner)
        return self.linear + (self.output * (gate * (1 + inner * (1 - gate)))) @ self.hidden
