"""Advice is written for the window. On the command line it names the flag instead."""

import re

_IN_FLAGS = {
    "drag the cut-off in the spectrum": "use --sources",
    "Turn on “Correct motion”": "Add --correct-motion",
    "Turn off “Correct motion”": "Leave out --correct-motion",
    "switch denoising on": "add --denoise",
    "Choose the automatic way": "Use --way auto",
    "Play the channels": "Play the channels in the window",
    "Look at the residual map": "Look at the residual map in the window",
    "Compare the candidates": "In the window, compare the candidates",
    "Draw or load (a mask|one)": "Give a mask",
}
_FLAG_FOR = {
    r"(?:more|fewer|one more|\d+) sources?|one source fewer|ask for fewer(?=\.)": "--sources",
    "a (?:tighter|larger) mask": "--mask",
    "motion correction": "--correct-motion",
    "leave (?:those|channels) out": "--leave-out",
    "other lags": "--lags",
    "use CAMNS": "--method camns",
    "or linear MCCA": "--method mcca",
    "keep the recipe's signatures fixed": "--fixed",
    "reuse the recipe's": "--reuse-masks",
}


def reworded(text: str) -> str:
    """Without what only the window can do."""
    for words, replacement in _IN_FLAGS.items():
        text = re.sub(words, replacement, text)
    return text


def with_flags(advice: str) -> str:
    for words, flag in _FLAG_FOR.items():
        advice = re.sub(words, rf"\g<0> ({flag})", advice, count=1)
    return reworded(advice)
