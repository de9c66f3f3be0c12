"""Physical numbers from curves: relaxation times, diffusion and perfusion."""
