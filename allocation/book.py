"""The look of the book's notebooks. It is installed so that a downloaded chapter runs anywhere."""

import ast
import base64
import inspect
import io
from collections.abc import Callable, Sequence
from html import escape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]
STYLE = {
    "axes.prop_cycle": f"cycler(color={[color[1:] for color in COLORS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "figure.constrained_layout.use": True,
    "figure.dpi": 130,
    "figure.facecolor": "white",  # An opaque ground stays legible on a dark page.
    "figure.figsize": (7, 3.2),
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.markersize": 5,
}
SHOW_FRAME = (
    "const frames = this.closest('.slider').querySelectorAll('img');"
    " frames.forEach((frame, i) => frame.style.display = i == this.value ? '' : 'none');"
    " const value = frames[this.value].dataset.value;"
    " this.setAttribute('aria-valuetext', value);"
    " this.closest('p').querySelector('output').textContent = value"
)
# A viewer that strips scripts never runs this, so it shows the note and no dead control.
SHOW_CONTROL = (
    "const [note, control] = this.closest('.slider').querySelectorAll('p');"
    " note.style.display = 'none'; control.style.display = ''"
)
NOTE = "For a slider, run this cell in Jupyter, or see this figure on the book's site."


def setup() -> None:
    """Set one style for figures, and print tables to four decimals with no negative zero."""
    for name, value in STYLE.items():
        plt.rcParams[name] = value  # type: ignore[index]
    pd.set_option("display.float_format", "{:z.4f}".format, "display.width", 88)
    np.set_printoptions(formatter={"float": "{:z.4f}".format})


def listing(function: Callable[..., object]) -> str:
    """Give a function's source as the book prints it, without its docstring and its types."""
    source = inspect.getsource(function)
    docstring = ast.parse(source).body[0].body[0]  # type: ignore[attr-defined]
    heading = f"def {function.__name__}({', '.join(inspect.signature(function).parameters)}):"
    return "\n".join([heading, *source.splitlines()[docstring.end_lineno :]])


def show(*functions: Callable[..., object]) -> None:
    """Print functions of `textbook` from their source, so that the page cannot differ from it."""
    from IPython.display import display

    code = "\n\n\n".join(map(listing, functions))
    display({"text/markdown": f"```python\n{code}\n```", "text/plain": code}, raw=True)


def slider(
    draw: Callable[[float], Figure], values: Sequence[float], label: str, start: int
) -> None:
    """Show `draw(value)` behind a slider that needs no kernel. Print gets frame `start`."""
    from IPython.display import display

    pictures, frames = [], ""
    for i, value in enumerate(values):
        figure, buffer = draw(value), io.BytesIO()
        figure.savefig(buffer, format="png")
        plt.close(figure)
        pictures.append(base64.b64encode(buffer.getvalue()).decode())
        state = f'onload="{SHOW_CONTROL}"' if i == start else 'style="display: none"'
        frames += (
            f'<img src="data:image/png;base64,{pictures[-1]}" data-value="{value:g}"'
            f' alt="{escape(label)}: {value:g}" {state}>'
        )
    first = f"{values[start]:g}"
    # These come before the frames, so that they exist when the first frame loads.
    note = f"<p>{escape(label)}: {first}. {NOTE}</p>"
    control = (
        f'<p style="display: none"><label>{escape(label)} <input type="range" min="0" '
        f'max="{len(values) - 1}" value="{start}" aria-valuetext="{first}" autocomplete="off" '
        f'oninput="{SHOW_FRAME}"></label> <output aria-hidden="true">{first}</output></p>'
    )
    page = f'<div class="slider">{note}{control}{frames}</div>'
    display({"text/html": page, "image/png": pictures[start], "text/plain": label}, raw=True)
