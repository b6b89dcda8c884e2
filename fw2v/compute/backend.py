"""From LLVM's code to machine code, once for each kernel.

Numba optimizes every function and makes machine code of it, and does both again in each function
that it is inlined into. Here most of that waits until the kernel is whole.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

from fw2v.compute import cpu


def _pass_builder(backend: Any) -> Any:
    """Return a source of LLVM's standard optimizations, as Numba tunes them, for one run."""
    tuning = binding.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    tuning.slp_vectorization = False
    return binding.create_pass_builder(backend._tm, tuning)


class HelperLibrary(JITCodeLibrary):
    """The code of a function that only other compiled functions call."""

    def _optimize_functions(self, module: Any) -> None:
        """Unroll short loops now where that is allowed, as a caller may `forbid_unrolling`."""
        for function in module.functions:
            forbids_unrolling = any(b"optsize" in names for names in function.attributes)
            if not function.is_declaration and not forbids_unrolling:
                builder = _pass_builder(self._codegen)
                builder.getFunctionPassManager().run(function, builder)

    def finalize(self) -> None:
        self._finalized = True


def _callees(library: Any, seen: set[Any]) -> list[Any]:
    """Return all that `library` reaches but those `seen`, each before those that it calls."""
    callees: list[Any] = []
    for callee in library._linking_libraries:
        if callee not in seen:
            seen.add(callee)
            # Any other kind of library already holds what it calls.
            further = _callees(callee, seen) if isinstance(callee, HelperLibrary) else []
            callees = [callee, *further, *callees]
    return callees


class KernelLibrary(JITCodeLibrary):
    """The code of a function that Python calls, with all its helpers."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def finalize(self) -> None:
        self._codegen._check_llvm_bugs()
        module = self._final_module
        # The linker takes a function only if it has seen a call of it.
        for library in _callees(self, seen=set()):
            module.link_in(library._get_module_for_linking(), preserve=True)
        builder = _pass_builder(self._codegen)
        builder.getModulePassManager().run(module, builder)
        module.verify()
        self._finalize_final_module()


class Backend(JITCPUCodegen):
    """Makes and holds the machine code of kernels, apart from that of other users of Numba."""

    _library_class = KernelLibrary

    def _get_host_cpu_name(self) -> str:
        return cpu.TARGET_CPU

    def _get_host_cpu_features(self) -> str:
        return ",".join(f"+{feature}" for feature in cpu.TARGET_FEATURES)
