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
