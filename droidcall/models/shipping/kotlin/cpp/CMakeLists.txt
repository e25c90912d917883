# Builds libassistant for LlamaEngine.kt, with the llama.cpp that its model was checked in. That is
# fetched, unless it lies beside this file or LLAMA_CPP names a checkout or an installation.
cmake_minimum_required(VERSION 3.22)
project(assistant C CXX)
set(LLAMA_CPP "" CACHE PATH "A checkout or an installation of llama.cpp")

if(NOT LLAMA_CPP AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/llama.cpp")
  set(LLAMA_CPP "${CMAKE_CURRENT_SOURCE_DIR}/llama.cpp")
elseif(NOT LLAMA_CPP)
  include(FetchContent)
  # It is only fetched here, since no such subfolder exists. It is added below.
  FetchContent_Declare(pinned GIT_REPOSITORY https://github.com/ggml-org/llama.cpp GIT_TAG b9222 GIT_SHALLOW ON SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(pinned)
  set(LLAMA_CPP "${pinned_SOURCE_DIR}")
endif()

if(ANDROID)
  add_compile_options(-O2)  # also in a debug build, where the model would crawl
endif()
add_library(assistant SHARED llama_jni.cpp)
target_compile_features(assistant PRIVATE cxx_std_17)
if(NOT APPLE AND NOT WIN32)  # Google Play refuses a library that is aligned to smaller pages
  string(APPEND CMAKE_SHARED_LINKER_FLAGS " -Wl,-z,max-page-size=16384")
endif()
if(GGML_CPU_ARM_ARCH MATCHES "dotprod" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  target_compile_definitions(assistant PRIVATE NEEDS_DOTPROD)  # an older phone then gets an exception
endif()

if(EXISTS "${LLAMA_CPP}/CMakeLists.txt")
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  option(GGML_OPENMP "" OFF)  # an app would have to ship its library too
  add_subdirectory("${LLAMA_CPP}" llama.cpp EXCLUDE_FROM_ALL)
  target_link_libraries(assistant PRIVATE llama)
elseif(EXISTS "${LLAMA_CPP}/include/llama.h")
  find_library(LLAMA_LIBRARY llama PATHS "${LLAMA_CPP}/lib" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  target_include_directories(assistant PRIVATE "${LLAMA_CPP}/include")
  target_link_libraries(assistant PRIVATE "${LLAMA_LIBRARY}")
else()
  message(FATAL_ERROR "${LLAMA_CPP} has no llama.cpp. Clone it there, or pass -DLLAMA_CPP=DIR.")
endif()

if(NOT ANDROID)  # the NDK has jni.h of itself
  find_package(JNI)
  target_include_directories(assistant PRIVATE ${JAVA_INCLUDE_PATH} ${JAVA_INCLUDE_PATH2})
endif()
