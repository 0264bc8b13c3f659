"""The library's exceptions. Each is also the built-in one that Python code would catch."""


class Error(RuntimeError):
    """Base of voxreg's exceptions. Not converging is a `Status`, never an exception."""


class InvalidArgument(Error, ValueError):
    """An option, pose or array that cannot be used. The message names it."""


class DeviceError(Error):
    """There is no usable GPU, or a CUDA call failed. The message names the call and the error."""


class OutOfMemory(Error, MemoryError):
    """The backend's memory ran out. The context and its objects stay usable."""


class FileError(OSError, Error):
    """A file that cannot be read or written. The message is "NAME: cause"."""


for _type in (Error, InvalidArgument, DeviceError, OutOfMemory, FileError):
    _type.__module__ = "voxreg"
