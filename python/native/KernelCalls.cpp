#include "KernelCalls.h"

#include "PyTorch.h"
#include "Shortcut.h"

namespace py = pybind11;

namespace tile::python {

static py::handle intern(const char *name) {
  return PyUnicode_InternFromString(name);
}

static py::object call(py::handle kernel, const py::tuple &args,
                       const py::dict &kwargs) {
  static const py::handle binder = intern("_binder"),
                          shortcuts = intern("_shortcuts"),
                          options = intern("_options");
  bool launched = !pytorch::hasDispatchMode() &&
                  dispatch(py::getattr(kernel, binder).cast<const Binder &>(),
                           py::getattr(kernel, shortcuts),
                           py::getattr(kernel, options), args, kwargs)
                      .is_none();
  return launched ? py::none() : kernel.attr("__call__")(*args, **kwargs);
}

void callNatively(const py::type &kernels) {
  reinterpret_cast<PyTypeObject *>(kernels.ptr())->tp_call =
      [](PyObject *kernel, PyObject *args, PyObject *kwargs) -> PyObject * {
    static const py::handle noKeywords = py::dict().release();
    try {
      return call(
                 kernel, py::reinterpret_borrow<py::tuple>(args),
                 py::reinterpret_borrow<py::dict>(kwargs ? kwargs : noKeywords))
          .release()
          .ptr();
    } catch (py::error_already_set &error) {
      error.restore();
    } catch (const py::builtin_exception &error) {
      error.set_error();
    } catch (const std::exception &error) {
      py::set_error(PyExc_RuntimeError, error.what());
    }
    return nullptr;
  };
}

} // namespace tile::python
