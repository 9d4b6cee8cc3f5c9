# Writes OUTPUT, which defines kernel_sources() with the text of FILES, each named by its path from ROOT.
set(texts "")
set(entries "")
set(number 0)
foreach(path ${FILES})
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(APPEND texts "constexpr char kText${number}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${name}\", kText${number}},\n")
  math(EXPR number "${number} + 1")
endforeach()
file(WRITE ${OUTPUT} "#include \"backend/cuda/compiler.h\"
namespace foveal::backend::cuda {
${texts}constexpr gpu::Header kSources[] = {
${entries}};
std::span<const gpu::Header> kernel_sources() { return kSources; }
}
")
