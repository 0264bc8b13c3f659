# Names every dependency that this build cannot do without, and the command that installs them.

set(missing "")
set(from_debian "")
set(from_conda "")
macro(voxreg_require package debian conda)
  find_package(${package} QUIET NO_MODULE)
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
    string(APPEND from_debian " ${debian}")
    string(APPEND from_conda " ${conda}")
  endif()
endmacro()

voxreg_require(Eigen3 libeigen3-dev eigen)
if(VOXREG_PYTHON AND NOT VOXREG_PYTHON STREQUAL "AUTO")
  voxreg_require(CLI11 libcli11-dev cli11)
  voxreg_require(nlohmann_json nlohmann-json3-dev nlohmann_json)
endif()
if(VOXREG_LZF AND NOT VOXREG_LZF STREQUAL "AUTO")
  voxreg_require(liblzf liblzf-dev liblzf)
endif()
if(missing)
  list(JOIN missing " and " missing)
  message(FATAL_ERROR "voxreg needs ${missing}. On Debian or Ubuntu, run\n"
    "  sudo apt install${from_debian}\nWith conda, run\n  conda install -c conda-forge${from_conda}\n"
    "For a copy elsewhere, name its prefix in the environment variable CMAKE_PREFIX_PATH.")
endif()
