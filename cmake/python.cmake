# Finds Python and nanobind, and sets VOXREG_HAS_PYTHON.

# The build loads the module to write its stubs, which Python cannot do with a sanitized one.
if(VOXREG_PYTHON AND NOT VOXREG_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  find_package(CLI11 QUIET)
  find_package(nlohmann_json QUIET)
  if(Python_FOUND AND CLI11_FOUND AND nlohmann_json_FOUND)
    execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
      OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    # Always use the nanobind installed in this Python, since it also writes the stubs.
    unset(nanobind_DIR CACHE)
    find_package(nanobind CONFIG QUIET PATHS ${nanobind_folder} NO_DEFAULT_PATH)
  endif()
endif()

set(python_usable OFF)
if(nanobind_FOUND AND nanobind_VERSION VERSION_GREATER_EQUAL 2.4)
  set(python_usable ON)
elseif(VOXREG_PYTHON AND NOT VOXREG_PYTHON STREQUAL "AUTO")
  message(FATAL_ERROR "The Python module needs Python 3.10 or later with its headers (sudo apt "
    "install python3-dev), nanobind 2.4 or later in that Python (pip install nanobind), and a native "
    "build without sanitizers")
endif()
voxreg_settle(PYTHON ${python_usable})
