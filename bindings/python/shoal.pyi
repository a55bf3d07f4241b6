from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias, final

__all__ = [
    "Error",
    "InternalError",
    "InvalidError",
    "Output",
    "Shader",
    "ShaderWarning",
    "SkippedError",
    "UnsupportedError",
    "__version__",
    "compile",
    "compile_many",
    "optimize",
    "optimize_many",
]
__version__: str

class Error(Exception): ...
class InvalidError(Error): ...
class UnsupportedError(Error): ...
class SkippedError(Error): ...
class InternalError(Error): ...
class ShaderWarning(UserWarning): ...

@final
class Shader:
    def __new__(
        cls,
        data: bytes | bytearray,
        *,
        entry_point: str | None = None,
        constants: Mapping[int, bool | int | float | str] | None = None,
    ) -> Shader: ...

@final
class Output:
    @property
    def code(self) -> bytes: ...
    @property
    def statistics(self) -> dict[str, int]: ...
    @property
    def limited_by(self) -> str | None: ...
    @property
    def interface(self) -> str | None: ...

_Input: TypeAlias = bytes | bytearray | Shader

def optimize(data: _Input, flags: Sequence[str] | None = None) -> bytes: ...
def optimize_many(
    modules: Iterable[_Input], flags: Sequence[str] | None = None, *, threads: int | None = None
) -> list[bytes | Error]: ...
def compile(data: _Input, target: str = "gfx900", flags: Sequence[str] | None = None) -> Output: ...
def compile_many(
    modules: Iterable[_Input], target: str = "gfx900", flags: Sequence[str] | None = None, *, threads: int | None = None
) -> list[Output | Error]: ...
