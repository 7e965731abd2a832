cmake_minimum_required(VERSION 3.20...4.0)
project(boxenet LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT MSVC)
  set(default_levels baseline avx2 avx512)
else()
  set(default_levels baseline)
endif()
set(BOXENET_LEVELS "${default_levels}" CACHE STRING "Instruction levels to build")
set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mavx512vnni -mprefer-vector-width=512)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
set_source_files_properties(cpp/bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS
                            "BOXENET_MODULE=$<TARGET_PROPERTY:NAME>")

# One module per level. Linked together, the levels would share Eigen's inline functions, and an
# older processor would meet an instruction that it lacks.
foreach(level IN LISTS BOXENET_LEVELS)
  pybind11_add_module(_${level} NO_EXTRAS ${sources})
  target_include_directories(_${level} PRIVATE cpp)
  target_link_libraries(_${level} PRIVATE Eigen3::Eigen Threads::Threads)
  target_compile_definitions(_${level} PRIVATE EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
  if(MSVC)
    target_compile_options(_${level} PRIVATE /utf-8 /bigobj)
  else()
    # None of these changes a value: they let loops with sqrt, comparisons and marked sums vectorise.
    target_compile_options(_${level} PRIVATE -fno-math-errno -fno-trapping-math -fopenmp-simd
                                             ${flags_${level}})
  endif()
  install(TARGETS _${level} LIBRARY DESTINATION boxenet/_native)
endforeach()

# pybind11's licence must travel with a binary that contains its code.
if(SKBUILD)
  file(GLOB licence "${pybind11_DIR}/../../../../pybind11-*.dist-info/licenses/LICENSE")
  install(FILES ${licence} DESTINATION "${SKBUILD_METADATA_DIR}/licenses/pybind11")
endif()
