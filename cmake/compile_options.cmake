# Gives one of the project's own targets its language level, warnings and sanitizers. Nothing here
# reaches a consumer.
function(voxreg_compile_options target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set(flags -Wall -Wextra -Wpedantic -Wshadow)
  if(VOXREG_WERROR)
    list(APPEND flags -Werror)
  endif()
  if(VOXREG_SANITIZE)
    list(APPEND flags -fsanitize=${VOXREG_SANITIZE} -fno-sanitize-recover=all
      -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${VOXREG_SANITIZE})
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()

# Compiles the target's files in each of these folders as one unit. Eigen's headers and templates
# take most of a file's time, and are then compiled once for the folder.
function(voxreg_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    file(GLOB sources ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
