// Package codes names the error codes of OpenCL 3.0 and CUDA 13.2.
package codes

import "strconv"

//go:generate go run ./gen ../../..

// Name returns the code's name, or "code N" if it has none.
func Name(names map[int32]string, code int32) string {
	if names[code] == "" {
		return "code " + strconv.Itoa(int(code))
	}
	return names[code]
}

// OpenCL names cl_int.
var OpenCL = map[int32]string{
	-1: "CL_DEVICE_NOT_FOUND", -2: "CL_DEVICE_NOT_AVAILABLE", -3: "CL_COMPILER_NOT_AVAILABLE",
	-4: "CL_MEM_OBJECT_ALLOCATION_FAILURE", -5: "CL_OUT_OF_RESOURCES", -6: "CL_OUT_OF_HOST_MEMORY",
	-7: "CL_PROFILING_INFO_NOT_AVAILABLE", -8: "CL_MEM_COPY_OVERLAP", -9: "CL_IMAGE_FORMAT_MISMATCH",
	-10: "CL_IMAGE_FORMAT_NOT_SUPPORTED", -11: "CL_BUILD_PROGRAM_FAILURE", -12: "CL_MAP_FAILURE",
	-13: "CL_MISALIGNED_SUB_BUFFER_OFFSET", -14: "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", -15: "CL_COMPILE_PROGRAM_FAILURE",
	-16: "CL_LINKER_NOT_AVAILABLE", -17: "CL_LINK_PROGRAM_FAILURE", -18: "CL_DEVICE_PARTITION_FAILED",
	-19: "CL_KERNEL_ARG_INFO_NOT_AVAILABLE", -30: "CL_INVALID_VALUE", -31: "CL_INVALID_DEVICE_TYPE", -32: "CL_INVALID_PLATFORM",
	-33: "CL_INVALID_DEVICE", -34: "CL_INVALID_CONTEXT", -35: "CL_INVALID_QUEUE_PROPERTIES", -36: "CL_INVALID_COMMAND_QUEUE",
	-37: "CL_INVALID_HOST_PTR", -38: "CL_INVALID_MEM_OBJECT", -39: "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
	-40: "CL_INVALID_IMAGE_SIZE", -41: "CL_INVALID_SAMPLER", -42: "CL_INVALID_BINARY", -43: "CL_INVALID_BUILD_OPTIONS",
	-44: "CL_INVALID_PROGRAM", -45: "CL_INVALID_PROGRAM_EXECUTABLE", -46: "CL_INVALID_KERNEL_NAME",
	-47: "CL_INVALID_KERNEL_DEFINITION", -48: "CL_INVALID_KERNEL", -49: "CL_INVALID_ARG_INDEX", -50: "CL_INVALID_ARG_VALUE",
	-51: "CL_INVALID_ARG_SIZE", -52: "CL_INVALID_KERNEL_ARGS", -53: "CL_INVALID_WORK_DIMENSION", -54: "CL_INVALID_WORK_GROUP_SIZE",
	-55: "CL_INVALID_WORK_ITEM_SIZE", -56: "CL_INVALID_GLOBAL_OFFSET", -57: "CL_INVALID_EVENT_WAIT_LIST", -58: "CL_INVALID_EVENT",
	-59: "CL_INVALID_OPERATION", -60: "CL_INVALID_GL_OBJECT", -61: "CL_INVALID_BUFFER_SIZE", -62: "CL_INVALID_MIP_LEVEL",
	-63: "CL_INVALID_GLOBAL_WORK_SIZE", -64: "CL_INVALID_PROPERTY", -65: "CL_INVALID_IMAGE_DESCRIPTOR",
	-66: "CL_INVALID_COMPILER_OPTIONS", -67: "CL_INVALID_LINKER_OPTIONS", -68: "CL_INVALID_DEVICE_PARTITION_COUNT",
	-69: "CL_INVALID_PIPE_SIZE", -70: "CL_INVALID_DEVICE_QUEUE", -71: "CL_INVALID_SPEC_ID", -72: "CL_MAX_SIZE_RESTRICTION_EXCEEDED",
	-1000: "CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR", -1001: "CL_PLATFORM_NOT_FOUND_KHR",
}

// CUDARuntime names cudaError_t.
var CUDARuntime = map[int32]string{
	1: "cudaErrorInvalidValue", 2: "cudaErrorMemoryAllocation", 3: "cudaErrorInitializationError", 4: "cudaErrorCudartUnloading",
	5: "cudaErrorProfilerDisabled", 6: "cudaErrorProfilerNotInitialized", 7: "cudaErrorProfilerAlreadyStarted",
	8: "cudaErrorProfilerAlreadyStopped", 9: "cudaErrorInvalidConfiguration", 10: "cudaErrorVersionTranslation",
	12: "cudaErrorInvalidPitchValue", 13: "cudaErrorInvalidSymbol", 16: "cudaErrorInvalidHostPointer",
	17: "cudaErrorInvalidDevicePointer", 18: "cudaErrorInvalidTexture", 19: "cudaErrorInvalidTextureBinding",
	20: "cudaErrorInvalidChannelDescriptor", 21: "cudaErrorInvalidMemcpyDirection", 22: "cudaErrorAddressOfConstant",
	23: "cudaErrorTextureFetchFailed", 24: "cudaErrorTextureNotBound", 25: "cudaErrorSynchronizationError",
	26: "cudaErrorInvalidFilterSetting", 27: "cudaErrorInvalidNormSetting", 28: "cudaErrorMixedDeviceExecution",
	31: "cudaErrorNotYetImplemented", 32: "cudaErrorMemoryValueTooLarge", 34: "cudaErrorStubLibrary",
	35: "cudaErrorInsufficientDriver", 36: "cudaErrorCallRequiresNewerDriver", 37: "cudaErrorInvalidSurface",
	43: "cudaErrorDuplicateVariableName", 44: "cudaErrorDuplicateTextureName", 45: "cudaErrorDuplicateSurfaceName",
	46: "cudaErrorDevicesUnavailable", 49: "cudaErrorIncompatibleDriverContext", 52: "cudaErrorMissingConfiguration",
	53: "cudaErrorPriorLaunchFailure", 65: "cudaErrorLaunchMaxDepthExceeded", 66: "cudaErrorLaunchFileScopedTex",
	67: "cudaErrorLaunchFileScopedSurf", 68: "cudaErrorSyncDepthExceeded", 69: "cudaErrorLaunchPendingCountExceeded",
	98: "cudaErrorInvalidDeviceFunction", 100: "cudaErrorNoDevice", 101: "cudaErrorInvalidDevice", 102: "cudaErrorDeviceNotLicensed",
	103: "cudaErrorSoftwareValidityNotEstablished", 127: "cudaErrorStartupFailure", 200: "cudaErrorInvalidKernelImage",
	201: "cudaErrorDeviceUninitialized", 205: "cudaErrorMapBufferObjectFailed", 206: "cudaErrorUnmapBufferObjectFailed",
	207: "cudaErrorArrayIsMapped", 208: "cudaErrorAlreadyMapped", 209: "cudaErrorNoKernelImageForDevice",
	210: "cudaErrorAlreadyAcquired", 211: "cudaErrorNotMapped", 212: "cudaErrorNotMappedAsArray", 213: "cudaErrorNotMappedAsPointer",
	214: "cudaErrorECCUncorrectable", 215: "cudaErrorUnsupportedLimit", 216: "cudaErrorDeviceAlreadyInUse",
	217: "cudaErrorPeerAccessUnsupported", 218: "cudaErrorInvalidPtx", 219: "cudaErrorInvalidGraphicsContext",
	220: "cudaErrorNvlinkUncorrectable", 221: "cudaErrorJitCompilerNotFound", 222: "cudaErrorUnsupportedPtxVersion",
	223: "cudaErrorJitCompilationDisabled", 224: "cudaErrorUnsupportedExecAffinity", 225: "cudaErrorUnsupportedDevSideSync",
	226: "cudaErrorContained", 300: "cudaErrorInvalidSource", 301: "cudaErrorFileNotFound",
	302: "cudaErrorSharedObjectSymbolNotFound", 303: "cudaErrorSharedObjectInitFailed", 304: "cudaErrorOperatingSystem",
	400: "cudaErrorInvalidResourceHandle", 401: "cudaErrorIllegalState", 402: "cudaErrorLossyQuery", 500: "cudaErrorSymbolNotFound",
	600: "cudaErrorNotReady", 700: "cudaErrorIllegalAddress", 701: "cudaErrorLaunchOutOfResources", 702: "cudaErrorLaunchTimeout",
	703: "cudaErrorLaunchIncompatibleTexturing", 704: "cudaErrorPeerAccessAlreadyEnabled", 705: "cudaErrorPeerAccessNotEnabled",
	708: "cudaErrorSetOnActiveProcess", 709: "cudaErrorContextIsDestroyed", 710: "cudaErrorAssert", 711: "cudaErrorTooManyPeers",
	712: "cudaErrorHostMemoryAlreadyRegistered", 713: "cudaErrorHostMemoryNotRegistered", 714: "cudaErrorHardwareStackError",
	715: "cudaErrorIllegalInstruction", 716: "cudaErrorMisalignedAddress", 717: "cudaErrorInvalidAddressSpace",
	718: "cudaErrorInvalidPc", 719: "cudaErrorLaunchFailure", 720: "cudaErrorCooperativeLaunchTooLarge",
	721: "cudaErrorTensorMemoryLeak", 800: "cudaErrorNotPermitted", 801: "cudaErrorNotSupported", 802: "cudaErrorSystemNotReady",
	803: "cudaErrorSystemDriverMismatch", 804: "cudaErrorCompatNotSupportedOnDevice", 805: "cudaErrorMpsConnectionFailed",
	806: "cudaErrorMpsRpcFailure", 807: "cudaErrorMpsServerNotReady", 808: "cudaErrorMpsMaxClientsReached",
	809: "cudaErrorMpsMaxConnectionsReached", 810: "cudaErrorMpsClientTerminated", 811: "cudaErrorCdpNotSupported",
	812: "cudaErrorCdpVersionMismatch", 900: "cudaErrorStreamCaptureUnsupported", 901: "cudaErrorStreamCaptureInvalidated",
	902: "cudaErrorStreamCaptureMerge", 903: "cudaErrorStreamCaptureUnmatched", 904: "cudaErrorStreamCaptureUnjoined",
	905: "cudaErrorStreamCaptureIsolation", 906: "cudaErrorStreamCaptureImplicit", 907: "cudaErrorCapturedEvent",
	908: "cudaErrorStreamCaptureWrongThread", 909: "cudaErrorTimeout", 910: "cudaErrorGraphExecUpdateFailure",
	911: "cudaErrorExternalDevice", 912: "cudaErrorInvalidClusterSize", 913: "cudaErrorFunctionNotLoaded",
	914: "cudaErrorInvalidResourceType", 915: "cudaErrorInvalidResourceConfiguration", 917: "cudaErrorStreamDetached",
	999: "cudaErrorUnknown",
}

// CUDADriver names CUresult.
var CUDADriver = map[int32]string{
	1: "CUDA_ERROR_INVALID_VALUE", 2: "CUDA_ERROR_OUT_OF_MEMORY", 3: "CUDA_ERROR_NOT_INITIALIZED", 4: "CUDA_ERROR_DEINITIALIZED",
	5: "CUDA_ERROR_PROFILER_DISABLED", 6: "CUDA_ERROR_PROFILER_NOT_INITIALIZED", 7: "CUDA_ERROR_PROFILER_ALREADY_STARTED",
	8: "CUDA_ERROR_PROFILER_ALREADY_STOPPED", 34: "CUDA_ERROR_STUB_LIBRARY", 36: "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER",
	46: "CUDA_ERROR_DEVICE_UNAVAILABLE", 100: "CUDA_ERROR_NO_DEVICE", 101: "CUDA_ERROR_INVALID_DEVICE",
	102: "CUDA_ERROR_DEVICE_NOT_LICENSED", 200: "CUDA_ERROR_INVALID_IMAGE", 201: "CUDA_ERROR_INVALID_CONTEXT",
	202: "CUDA_ERROR_CONTEXT_ALREADY_CURRENT", 205: "CUDA_ERROR_MAP_FAILED", 206: "CUDA_ERROR_UNMAP_FAILED",
	207: "CUDA_ERROR_ARRAY_IS_MAPPED", 208: "CUDA_ERROR_ALREADY_MAPPED", 209: "CUDA_ERROR_NO_BINARY_FOR_GPU",
	210: "CUDA_ERROR_ALREADY_ACQUIRED", 211: "CUDA_ERROR_NOT_MAPPED", 212: "CUDA_ERROR_NOT_MAPPED_AS_ARRAY",
	213: "CUDA_ERROR_NOT_MAPPED_AS_POINTER", 214: "CUDA_ERROR_ECC_UNCORRECTABLE", 215: "CUDA_ERROR_UNSUPPORTED_LIMIT",
	216: "CUDA_ERROR_CONTEXT_ALREADY_IN_USE", 217: "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", 218: "CUDA_ERROR_INVALID_PTX",
	219: "CUDA_ERROR_INVALID_GRAPHICS_CONTEXT", 220: "CUDA_ERROR_NVLINK_UNCORRECTABLE", 221: "CUDA_ERROR_JIT_COMPILER_NOT_FOUND",
	222: "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", 223: "CUDA_ERROR_JIT_COMPILATION_DISABLED",
	224: "CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY", 225: "CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC", 226: "CUDA_ERROR_CONTAINED",
	300: "CUDA_ERROR_INVALID_SOURCE", 301: "CUDA_ERROR_FILE_NOT_FOUND", 302: "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND",
	303: "CUDA_ERROR_SHARED_OBJECT_INIT_FAILED", 304: "CUDA_ERROR_OPERATING_SYSTEM", 400: "CUDA_ERROR_INVALID_HANDLE",
	401: "CUDA_ERROR_ILLEGAL_STATE", 402: "CUDA_ERROR_LOSSY_QUERY", 500: "CUDA_ERROR_NOT_FOUND", 600: "CUDA_ERROR_NOT_READY",
	700: "CUDA_ERROR_ILLEGAL_ADDRESS", 701: "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", 702: "CUDA_ERROR_LAUNCH_TIMEOUT",
	703: "CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING", 704: "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED",
	705: "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", 708: "CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE", 709: "CUDA_ERROR_CONTEXT_IS_DESTROYED",
	710: "CUDA_ERROR_ASSERT", 711: "CUDA_ERROR_TOO_MANY_PEERS", 712: "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
	713: "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", 714: "CUDA_ERROR_HARDWARE_STACK_ERROR", 715: "CUDA_ERROR_ILLEGAL_INSTRUCTION",
	716: "CUDA_ERROR_MISALIGNED_ADDRESS", 717: "CUDA_ERROR_INVALID_ADDRESS_SPACE", 718: "CUDA_ERROR_INVALID_PC",
	719: "CUDA_ERROR_LAUNCH_FAILED", 720: "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", 721: "CUDA_ERROR_TENSOR_MEMORY_LEAK",
	800: "CUDA_ERROR_NOT_PERMITTED", 801: "CUDA_ERROR_NOT_SUPPORTED", 802: "CUDA_ERROR_SYSTEM_NOT_READY",
	803: "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", 804: "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
	805: "CUDA_ERROR_MPS_CONNECTION_FAILED", 806: "CUDA_ERROR_MPS_RPC_FAILURE", 807: "CUDA_ERROR_MPS_SERVER_NOT_READY",
	808: "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED", 809: "CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED",
	810: "CUDA_ERROR_MPS_CLIENT_TERMINATED", 811: "CUDA_ERROR_CDP_NOT_SUPPORTED", 812: "CUDA_ERROR_CDP_VERSION_MISMATCH",
	900: "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", 901: "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
	902: "CUDA_ERROR_STREAM_CAPTURE_MERGE", 903: "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED", 904: "CUDA_ERROR_STREAM_CAPTURE_UNJOINED",
	905: "CUDA_ERROR_STREAM_CAPTURE_ISOLATION", 906: "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", 907: "CUDA_ERROR_CAPTURED_EVENT",
	908: "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD", 909: "CUDA_ERROR_TIMEOUT", 910: "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE",
	911: "CUDA_ERROR_EXTERNAL_DEVICE", 912: "CUDA_ERROR_INVALID_CLUSTER_SIZE", 913: "CUDA_ERROR_FUNCTION_NOT_LOADED",
	914: "CUDA_ERROR_INVALID_RESOURCE_TYPE", 915: "CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION", 916: "CUDA_ERROR_KEY_ROTATION",
	917: "CUDA_ERROR_STREAM_DETACHED", 999: "CUDA_ERROR_UNKNOWN",
}
