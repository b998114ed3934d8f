"""Overrides of Numba's private dispatcher, cache, compiler and typing classes."""

import pickle
from functools import cache
from typing import Any

from numba.core import types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.imputils import lower_builtin
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr

from drop7.jit.cache import KernelCache
from drop7.jit.source_digest import compute_digest

# Numba names a record in machine code by a per-process counter, so kernels that were cached by
# different processes could otherwise share a symbol and run each other's code.
types.Record.mangling_args = property(lambda self: ("Record", (compute_digest(self.name),)))


class _CacheAdapter(NullCache):  # type: ignore[misc]
    """Numba's cache interface over a `KernelCache`."""

    def __init__(self, kernel_cache: KernelCache) -> None:
        self._kernel_cache = kernel_cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        payload = self._kernel_cache.load_payload(signature, context)
        if payload is None:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return  # it holds addresses that are invalid in another process
        self._kernel_cache.save_payload(signature, result.target_context, dumps(result._reduce()))


class KernelDispatcher(CPUDispatcher):  # type: ignore[misc]
    def enable_caching(self) -> None:
        self._cache = _CacheAdapter(KernelCache(self.py_func))

    @property
    def is_compiling(self) -> bool:
        # Numba treats a call of any function under compilation as recursion, and cannot cache it
        # if the types differ, as the game loop's do inside a policy that runs rollouts.
        stack = self.typingctx.callstack
        return bool(stack) and stack[0].func_id.func is self.py_func

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # A literal argument would compile another copy, and crash a cached recursive function.
        return super().get_call_template(
            tuple(map(types.unliteral, args)),
            {key: types.unliteral(value) for key, value in kws.items()},
        )


class InlineDispatcher(KernelDispatcher):
    def __call__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"{self.__name__} can be called only from compiled code")


class InlineCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        self.state.library = _InlineCodeLibrary(
            self.state.targetctx.codegen(), function.__qualname__
        )
        result = super().compile_extra(function)
        # Numba indexes a function by its entry point, which can be any built-in method.
        result = result._replace(entry_point=[].copy)
        result.target_context.insert_user_function(
            result.entry_point, result.fndesc, [result.library]
        )
        return result


class _InlineCodeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into kernels, which optimise it and make the machine code.

    By default, Numba repeats both steps for all callees at every level of the call graph.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@infer_getattr
class _MethodResolver(AttributeTemplate):  # type: ignore[misc]
    """Let compiled code call the compiled methods of a named tuple, chosen by its class.

    Chance sources, evaluators and policy kernels use this static dispatch.
    """

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = getattr(owner.instance_class, name, None)
        if isinstance(method, KernelDispatcher):
            return types.BoundFunction(_make_method_template(method), owner)
        return None


@cache
def _make_method_template(method: KernelDispatcher) -> type:
    function = types.Dispatcher(method)

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = (types.BaseNamedTuple, method)

        def generic(self, args: Any, kws: Any) -> Any:
            return function.get_call_type(self.context, (self.this, *args), kws).as_method()

    @lower_builtin(Template.key, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def lower_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if len(args) < len(signature.args):  # Numba omits a receiver that is an empty tuple
            args = [context.get_constant_undef(signature.args[0]), *args]
        implementation = context.get_function(function, signature)
        context.add_linking_libs(implementation.libs)
        return implementation(builder, args)

    return Template
