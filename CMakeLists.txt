cmake_minimum_required(VERSION 3.21)
project(cascade VERSION 0.2.0 LANGUAGES CXX)

option(CASCADE_PYTHON "Build the Python module" OFF)
option(CASCADE_TESTS "Build the core's tests, which need doctest" OFF)
option(CASCADE_FUZZ "Build the model reader's fuzzer, which needs Clang" OFF)
set(CASCADE_X86_ISAS "avx2;avx512" CACHE STRING "Instruction sets to build beside the baseline")
set(CASCADE_KERNEL_LEVEL -O2 CACHE STRING "The kernels' optimisation, whatever the build type")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# A host that adds this folder may have turned these on for itself.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_UNITY_BUILD OFF)

if(MSVC AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "Found Microsoft's compiler, which lacks vector operators; expected clang-cl. "
    "Add \"C++ Clang tools for Windows\" to Visual Studio, and configure with -T ClangCL.")
elseif(MSVC)
  set(gnu /clang:)  # what clang-cl needs before one of GCC's options
  add_compile_options(/W4)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  set(gnu "")
  add_compile_options(-Wall -Wextra)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX=1)
endif()
# Only the multiply-adds that the kernels ask for are fused, so every tile shape rounds alike. A
# host's -ffast-math would also remove the checks for values that are not finite.
add_compile_options(${gnu}-fno-fast-math ${gnu}-ffp-contract=off)

# In the Python package, the library for C and C++ has a folder of its own.
if(CASCADE_PYTHON)
  set(library_folder cascade/native/lib)
  set(dll_folder ${library_folder})
  set(include_folder cascade/native/include)
else()
  include(GNUInstallDirs)
  set(library_folder ${CMAKE_INSTALL_LIBDIR})
  set(dll_folder ${CMAKE_INSTALL_BINDIR})
  set(include_folder ${CMAKE_INSTALL_INCLUDEDIR})
endif()

find_package(Threads REQUIRED)
add_subdirectory(cpp)

if(CASCADE_TESTS OR CASCADE_FUZZ)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()

if(CASCADE_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_compile_options(_core PRIVATE ${gnu}-O1)  # it is only glue
  target_compile_definitions(_core PRIVATE CASCADE_VERSION="${PROJECT_VERSION}")
  # Parsing pybind11 takes longer than compiling any one of these files.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(_core PRIVATE cascade_core)
  if(MINGW)  # Python does not look along the PATH for the compiler's own libraries
    target_link_options(_core PRIVATE -static)
    target_link_options(cascade PRIVATE -static)
  endif()
  install(TARGETS _core DESTINATION cascade)
endif()
