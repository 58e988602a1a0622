// Stands in for llvm::sys::getHostCPUName, for processors that have AVX2 but not AVX-512.
// For most of those, LLVM spells each gather out as eight branches, and shaders take far longer to compile.
// It keeps the one instruction for a Skylake. Mesa names the processor's real features apart from this.
#include <stddef.h>

typedef struct { const char *data; size_t length; } StringRef;

StringRef host_cpu_name(void) __asm__("_ZN4llvm3sys14getHostCPUNameEv");
StringRef host_cpu_name(void) { return (StringRef){"skylake", sizeof "skylake" - 1}; }
