"""nvrtc.py LIBRARY OPTION... compiles standard input to PTX, and fails on any warning."""

import ctypes
import sys


def main() -> None:
    api, program = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
    api.nvrtcCreateProgram(ctypes.byref(program), sys.stdin.buffer.read(), None, 0, None, None)
    options = [option.encode() for option in sys.argv[2:]]
    failed = api.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * 16)(*options))

    def read(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(api, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(api, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    log = read("ProgramLog").strip()
    if failed or log:
        sys.exit(log)
    print(read("PTX"))


if __name__ == "__main__":
    main()
