# The system's Eigen, or else the one that pip installed for the build. A version in the request
# would reject either Eigen 5 or Debian's 3.4.0, so it is checked afterwards.
find_package(Eigen3 CONFIG QUIET)
if(NOT Eigen3_FOUND)
  find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
endif()
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "Found Eigen ${Eigen3_VERSION} in ${Eigen3_DIR}; expected 3.4 or later")
endif()

file(GLOB core_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(cascade_core STATIC ${core_sources})
target_include_directories(cascade_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>)
target_link_libraries(cascade_core PUBLIC Threads::Threads)

# One object for each instruction set, with Eigen renamed, so that the linker can never choose
# one set's copy of an inline function for another, or for a host's own Eigen.
function(cascade_add_kernels isa)
  add_library(cascade_kernels_${isa} OBJECT kernels/kernels.cpp)
  target_link_libraries(cascade_kernels_${isa} PRIVATE Eigen3::Eigen)
  # Eigen's fast square root differs between makers of CPUs.
  target_compile_definitions(cascade_kernels_${isa} PRIVATE
    CASCADE_ISA=${isa} Eigen=cascade_eigen_${isa} EIGEN_FAST_MATH=0)
  target_compile_options(cascade_kernels_${isa} PRIVATE -O2 -fno-lto -Wno-ignored-attributes ${ARGN})
  target_sources(cascade_core PRIVATE $<TARGET_OBJECTS:cascade_kernels_${isa}>)
endfunction()

cascade_add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  cascade_add_kernels(avx2 -mavx2 -mfma)
  # GCC 12 warns falsely inside its own AVX-512 headers.
  cascade_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mfma
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
  target_compile_definitions(cascade_core PRIVATE CASCADE_X86_KERNELS)
endif()
