# Writes SOURCE, which defines page_file() for the files in FOLDER.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(cases "")
foreach(name ${names})
  file(READ ${FOLDER}/${name} text)
  string(APPEND cases "  if (name == \"${name}\") return R\"embedded(${text})embedded\";\n")
endforeach()
file(WRITE ${SOURCE} "#include \"tools/preview/page.h\"

std::string_view foveal::tools::preview::page_file(std::string_view name) {
${cases}  return {};
}
")
