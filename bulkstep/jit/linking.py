"""Optimising a helper once, inside the kernel that calls it, and loading a kernel without reading its LLVM code.

numba treats every function as a program: it optimises it in full and makes machine code for it, and then does both
again in each caller. Most functions are helpers that Python never calls, and for those the first time is wasted.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core.cgutils import normalize_ir_text
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen, RuntimeLinker
from numba.core.compiler_lock import global_compiler_lock

from bulkstep.jit.codegen import BaseContext

_ENVIRONMENT = "_ZN08NumbaEnv"  # It starts the name of the pointer by which a function finds its Python objects.
_WRAPPER = "_ZN7cpython"  # It starts the name of the function that takes a kernel's arguments from Python.

_Stored = tuple[str, bytes, bytes, list[str]]  # a library's name, machine code, LLVM code and symbols

_unread_environment = ctypes.c_void_p()


@contextmanager
def lean_libraries(context: BaseContext) -> Iterator[None]:
    """They hold numba's own helpers too, such as `min` and `np.zeros`. What the user compiles elsewhere is as usual."""
    with global_compiler_lock:
        codegen = context.codegen()
        usual, codegen._library_class = codegen._library_class, _Library
        try:
            yield
        finally:
            codegen._library_class = usual


class _Library(JITCodeLibrary):
    """This is one function's code. A helper's is only tidied, and gets machine code only if its address is wanted."""

    is_helper = True
    stored_bitcode = b""

    def add_ir_module(self, module: ir.Module) -> None:
        text = normalize_ir_text(str(module))
        reads_environment = text.count(_ENVIRONMENT) > 1
        # Functions that call each other in a circle do so by address.
        is_in_circle = any(name in text for name in (RuntimeLinker.PREFIX, *self.codegen._rtlinker._unresolved))
        if _WRAPPER in text or reads_environment or is_in_circle:
            self.is_helper = False
        self.add_llvm_module(llvm.parse_assembly(text))

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """A wrapper is long, and only calls into Python. numba would also set its passes up for each declaration."""
        module.data_layout = self.codegen._data_layout
        for function in (each for each in module.functions if not each.is_declaration):
            if function.name.startswith(_WRAPPER):
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            else:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if not self.is_helper:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self.is_helper:
            super()._finalize_final_module()
            return
        self._finalize_dynamic_globals()
        engine = self.codegen._engine
        for variable in self._final_module.global_variables:
            if variable.name.startswith(_ENVIRONMENT) and not engine.is_symbol_defined(variable.name):
                engine.add_global_mapping(variable, ctypes.addressof(_unread_environment))  # numba will write there.
                variable.linkage = "private"  # Then no caller takes it along, and no entry of the cache holds it.
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if self.is_helper and any(function.name == name for function in self.get_defined_functions()):
            self.is_helper = False
            self._optimize_final_module()
            self._finalize_final_module()
        return super().get_pointer_to_function(name)

    def serialize_using_object_code(self) -> _Stored:
        module = self._get_module_for_linking()
        symbols = [each.name for each in (*module.functions, *module.global_variables) if not each.is_declaration]
        return self.name, self._get_compiled_object(), module.as_bitcode(), symbols

    @classmethod
    def _unserialize(cls, codegen: JITCPUCodegen, stored: _Stored) -> "_Library":
        name, machine_code, bitcode, symbols = stored
        library = cls(codegen, name)
        library.is_helper, library.stored_bitcode = False, bitcode
        library.enable_object_caching()
        library._set_compiled_object(machine_code)
        library._finalize_final_module()
        codegen._engine._defined_symbols.update(symbols)
        return library

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        """A loaded kernel's LLVM code is needed only where another kernel calls it."""
        if self.stored_bitcode:
            self._shared_module, self.stored_bitcode = llvm.parse_bitcode(self.stored_bitcode), b""
        return super()._get_module_for_linking()
