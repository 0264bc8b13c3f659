#include "python/borrowed_array.hpp"

#include <cstring>
#include <string_view>
#include <utility>

#include <voxreg/errors.hpp>

#include "python/arrays.hpp"
#include "python/without_gil.hpp"

#ifdef VOXREG_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace voxreg::python {

namespace {

using nb::literals::operator""_a;

// DLPack's numbers for kinds of memory, and for CUDA's default stream.
constexpr int kCpu = 1;
constexpr int kCuda = 2;
constexpr int kPinned = 3;
constexpr int kManaged = 13;
constexpr std::uintptr_t kDefaultStream = 1;

/// The content of a DLPack 1.x capsule. An older capsule starts directly with the tensor.
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

bool on_gpu(int device_type) {
  return device_type == kCuda || device_type == kManaged;
}

/// Returns DLPack's number for the stream whose work a context waits for.
std::uintptr_t numbered(std::uintptr_t stream) {
  return stream == 0 ? kDefaultStream : stream;
}

void wait_for([[maybe_unused]] int device, [[maybe_unused]] std::uintptr_t stream) {
#ifdef VOXREG_HAS_CUDA
  int previous = device;
  cudaError_t status = cudaGetDevice(&previous);
  if (status == cudaSuccess) status = cudaSetDevice(device);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python names streams by integers.
  if (status == cudaSuccess) status = cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(stream));
  if (previous != device) static_cast<void>(cudaSetDevice(previous));
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  throw DeviceError(std::string("waiting for the array's stream failed with ") +
                    cudaGetErrorName(status) + ": " + cudaGetErrorString(status));
#endif
}

/// `Tensor.__dlpack__` is written in Python, and is slow. These are the compiled calls behind it.
/// They are kept until the process ends.
struct Torch {
  nb::handle tensor_type;
  nb::handle to_dlpack;
  nb::handle current_stream;  ///< Missing from a build without CUDA.
};

/// Null unless `array` is a plain tensor, of a PyTorch that has those calls.
const Torch* torch_of(nb::handle array) {
  static Torch torch;  // The GIL guards it.
  if (!torch.tensor_type.is_valid()) {
    if (std::strcmp(Py_TYPE(array.ptr())->tp_name, "Tensor") != 0) return nullptr;
    const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (!module.is_valid() || !array.type().is(nb::getattr(module, "Tensor", nb::none()))) {
      return nullptr;
    }
    const nb::object compiled = nb::getattr(module, "_C", nb::none());
    torch = {array.type().inc_ref(), nb::getattr(compiled, "_to_dlpack", nb::none()).release(),
             nb::getattr(compiled, "_cuda_getCurrentRawStream", nb::none()).release()};
  }
  if (!array.type().is(torch.tensor_type) || torch.to_dlpack.is_none()) return nullptr;
  if (torch.current_stream.is_none() && nb::cast<bool>(array.attr("is_cuda"))) return nullptr;
  return &torch;
}

bool is_a(nb::handle array, const char* type_name) {
  for (const PyTypeObject* type = Py_TYPE(array.ptr()); type != nullptr; type = type->tp_base) {
    if (std::strcmp(type->tp_name, type_name) == 0) return true;
  }
  return false;
}

std::string dtype_of(const Py_buffer& buffer) {
  std::string_view format = buffer.format;
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);  // voxreg is little-endian.
  if (format == "f") return "float32";
  if (format == "d") return "float64";
  if ((format == "i" || format == "l") && buffer.itemsize == 4) return "int32";
  return "buffer format '" + std::string(buffer.format) + "'";
}

std::string dtype_of(nb::dlpack::dtype dtype) {
  constexpr std::array kKinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  if (dtype.code >= kKinds.size() || dtype.lanes != 1) {
    return "DLPack type " + std::to_string(dtype.code) + " x " + std::to_string(dtype.lanes);
  }
  return kKinds[dtype.code] + std::to_string(dtype.bits);
}

}  // namespace

BorrowedArray::BorrowedArray(nb::handle array, const Place& reader, const char* name,
                             const char* expected)
    : name_(name), expected_(expected) {
  try {
    // DLPack counts strides in elements, so it cannot describe every NumPy array.
    const bool numpy = is_a(array, "numpy.ndarray");
    if (numpy && is_a(array, "MaskedArray")) {
      throw_type_error(expectation() + ", but has a mask; pass array.filled(numpy.nan)");
    }
    if (!numpy && torch_of(array) != nullptr) {
      read_torch(array, reader);
    } else if (!numpy && nb::hasattr(array, "__dlpack__")) {
      read_dlpack(array, reader);
    } else if (PyObject_CheckBuffer(array.ptr()) != 0) {
      read_buffer(array);
    } else {
      throw_type_error(expectation() + ", but is " + (array.is_none() ? "" : "a ") +
                       type_of(array));
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    throw_type_error(expectation() + ", but this " + type_of(array) +
                     " cannot be read: " + nb::str(error.value()).c_str());
  }
}

void BorrowedArray::read_buffer(nb::handle array) {
  keeper_ = nb::steal(PyMemoryView_FromObject(array.ptr()));
  if (!keeper_.is_valid()) throw nb::python_error();
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(keeper_.ptr());
  if (buffer.suboffsets != nullptr) throw_type_error(expectation() + ", but is an indirect buffer");
  data = static_cast<const char*>(buffer.buf);
  shape.assign(buffer.shape, buffer.shape + buffer.ndim);
  for (int i = 0; i < buffer.ndim && i < 2; ++i) strides[i] = buffer.strides[i];
  dtype = dtype_of(buffer);
  if (dtype.front() == 'b' && is_a(array, "numpy.ndarray"))
    dtype = nb::str(nb::getattr(array, "dtype")).c_str();
}

void BorrowedArray::read_dlpack(nb::handle array, const Place& reader) {
  const nb::object place = array.attr("__dlpack_device__")();
  const auto number = [&](int i) { return static_cast<int>(nb::int_(nb::object(place[i]))); };
  const int device_type = number(0);
  check_place(device_type, number(1), reader);  // Before the producer is given a foreign stream.

  const nb::object stream = on_gpu(device_type) ? nb::cast(numbered(reader.stream)) : nb::none();
  const nb::object share = array.attr("__dlpack__");
  nb::object capsule;
  try {
    capsule = share("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = share("stream"_a = stream);  // For producers that predate DLPack 1.0.
  }
  read_capsule(std::move(capsule), reader);
}

void BorrowedArray::read_torch(nb::handle tensor, const Place& reader) {
  if (nb::cast<bool>(tensor.attr("requires_grad"))) {
    throw_type_error(std::string(name_) +
                     " requires grad, and voxreg is not differentiable; pass tensor.detach()");
  }
  if (nb::cast<bool>(tensor.attr("is_neg")())) {
    throw_type_error(std::string(name_) + " is lazily negated; pass tensor.resolve_neg()");
  }
  const Torch& torch = *torch_of(tensor);
  read_capsule(torch.to_dlpack(tensor), reader);
  if (memory == Memory::Host) return;
  const auto producer = numbered(nb::cast<std::uintptr_t>(torch.current_stream(reader.device)));
  // Blocking on the producer's stream costs nothing extra, because the call is synchronous anyway.
  if (producer != numbered(reader.stream)) without_gil([&] { wait_for(reader.device, producer); });
}

/// The capsule is left unclaimed, so it frees the tensor when it is dropped.
void BorrowedArray::read_capsule(nb::object capsule, const Place& reader) {
  keeper_ = std::move(capsule);
  const nb::dlpack::dltensor* tensor = nullptr;
  if (PyCapsule_IsValid(keeper_.ptr(), "dltensor_versioned") != 0) {
    const auto* versioned =
        static_cast<VersionedTensor*>(PyCapsule_GetPointer(keeper_.ptr(), "dltensor_versioned"));
    if (versioned->major != 1) throw_type_error(expectation() + ", but is not of DLPack 1");
    tensor = &versioned->tensor;
  } else {
    tensor = static_cast<nb::dlpack::dltensor*>(PyCapsule_GetPointer(keeper_.ptr(), "dltensor"));
    if (tensor == nullptr) throw nb::python_error();
  }
  check_place(tensor->device.device_type, tensor->device.device_id, reader);
  memory = on_gpu(tensor->device.device_type) ? Memory::Device : Memory::Host;
  data = static_cast<const char*>(tensor->data) + tensor->byte_offset;
  shape.assign(tensor->shape, tensor->shape + tensor->ndim);
  dtype = dtype_of(tensor->dtype);
  std::uint64_t packed = 1;
  for (int i = tensor->ndim - 1; i >= 0; packed *= shape[i--]) {
    // Unsigned, since CuPy has given negative strides as large positive ones that wrap around.
    const std::uint64_t elements = tensor->strides != nullptr ? tensor->strides[i] : packed;
    if (i < 2) strides[i] = static_cast<std::ptrdiff_t>(elements * (tensor->dtype.bits / 8U));
  }
}

void BorrowedArray::check_place(int device_type, int device, const Place& reader) const {
  if (device_type == kCpu || device_type == kPinned) return;
  if (!on_gpu(device_type)) {
    throw InvalidArgument(std::string(name_) +
                          " must be on the host or a CUDA GPU, but is on DLPack device type " +
                          std::to_string(device_type));
  }
  // Every GPU can read managed memory, and DLPack gives it the device number 0.
  if (reader.device != Place::kHost && (device == reader.device || device_type == kManaged)) return;
  const std::string gpu = std::to_string(device);
  throw InvalidArgument(
      std::string(name_) + " is on GPU " + gpu + ", but this context runs on " +
      (reader.device == Place::kHost ? "the CPU" : "GPU " + std::to_string(reader.device)) +
      "; move the array, or use Context(backend=\"cuda\", device=" + gpu + ")");
}

std::string BorrowedArray::expectation() const {
  return std::string(name_) + " must be " + expected_;
}

void BorrowedArray::refuse_dtype() const {
  throw_type_error(expectation() + ", but holds " + dtype);
}

void BorrowedArray::refuse_shape(const char* hint) const {
  throw InvalidArgument(expectation() + ", but has the shape " +
                        shape_text(shape.data(), shape.size()) + hint);
}

}  // namespace voxreg::python
