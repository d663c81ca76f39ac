package main

import (
	"fmt"
	"strings"
)

// table lists the OpenCL functions that the layer wraps: the name, a letter for
// its effect (see opencl_layer.h), a letter for each parameter, and a key for each
// parameter that records show.
//
//	.  not shown   p  pointer, handle or flags   z  size   u  32-bit number   x  the same in hex
//	s  string      k  kernel, by name            n  sizes of a launch         v  a kernel's argument
//	!  errcode_ret
const table = `
GetPlatformIDs d ...
GetPlatformInfo q px... platform what
GetDeviceIDs d pp... platform type
GetDeviceInfo q px... device what
CreateSubDevices - p.... device
RetainDevice - p device
ReleaseDevice - p device
GetDeviceAndHostTimer - p.. device
GetHostTimer - p. device
UnloadPlatformCompiler - p platform

CreateContext - .u...! devices
CreateContextFromType d .p..! type
RetainContext - p context
ReleaseContext - p context
GetContextInfo - px... context what
SetContextDestructorCallback - p.. context

CreateCommandQueue - ppp! context device properties
CreateCommandQueueWithProperties - pp.! context device
RetainCommandQueue - p queue
ReleaseCommandQueue - p queue
GetCommandQueueInfo - px... queue what
SetCommandQueueProperty - ppu. queue properties enable
SetDefaultDeviceCommandQueue - ppp context device queue
Flush - p queue
Finish w p queue

CreateBuffer m ppzp! context flags bytes host_ptr
CreateBufferWithProperties m p.pzp! context flags bytes host_ptr
CreateSubBuffer m pp..! buffer flags
CreateImage m pp..p! context flags host_ptr
CreateImageWithProperties m p.p..p! context flags host_ptr
CreateImage2D m pp.zz.p! context flags width height host_ptr
CreateImage3D m pp.zzz..p! context flags width height depth host_ptr
CreatePipe m ppuu.! context flags packet_bytes packets
RetainMemObject r p buffer
ReleaseMemObject f p buffer
GetMemObjectInfo - px... buffer what
GetImageInfo - px... image what
GetPipeInfo - px... pipe what
GetSupportedImageFormats - ppx... context flags type
SetMemObjectDestructorCallback - p.. buffer
SVMAlloc s ppzu context flags bytes alignment
SVMFree v pp context address

CreateFromGLBuffer - ppu! context flags name
CreateFromGLTexture - ppx.u! context flags target name
CreateFromGLTexture2D - ppx.u! context flags target name
CreateFromGLTexture3D - ppx.u! context flags target name
CreateFromGLRenderbuffer - ppu! context flags name
GetGLObjectInfo - p.. buffer
GetGLTextureInfo - px... image what
EnqueueAcquireGLObjects - pu.... queue objects
EnqueueReleaseGLObjects - pu.... queue objects

CreateSampler - p...! context
CreateSamplerWithProperties - p.! context
RetainSampler - p sampler
ReleaseSampler - p sampler
GetSamplerInfo - px... sampler what

CreateProgramWithSource - pu..! context strings
CreateProgramWithBinary - pu....! context devices
CreateProgramWithBuiltInKernels - p..s! context kernels
CreateProgramWithIL - p.z! context bytes
RetainProgram - p program
ReleaseProgram - p program
BuildProgram b p..s.. program options
CompileProgram b p..s..... program options
LinkProgram - p..su...! context options programs
GetProgramInfo - px... program what
GetProgramBuildInfo - ppx... program device what
SetProgramReleaseCallback - p.. program
SetProgramSpecializationConstant - puzv program id bytes value

CreateKernel - ps! program kernel
CreateKernelsInProgram - p... program
CloneKernel - k! kernel
RetainKernel - k kernel
ReleaseKernel - p handle
SetKernelArg - kuzv kernel index bytes value
SetKernelArgSVMPointer - kup kernel index value
SetKernelExecInfo - kx.. kernel what
GetKernelInfo - kx... kernel what
GetKernelArgInfo - kux... kernel index what
GetKernelWorkGroupInfo - kpx... kernel device what
GetKernelSubGroupInfo - kpx..... kernel device what

WaitForEvents e u. events
GetEventInfo - px... event what
GetEventProfilingInfo - px... event what
CreateUserEvent - p! context
SetUserEventStatus - px event status
SetEventCallback - p... event
RetainEvent - p event
ReleaseEvent - p event

EnqueueNDRangeKernel l pkunnn... queue kernel dimensions offset global local
EnqueueTask l pk... queue kernel
EnqueueNativeKernel - pp........ queue function
EnqueueReadBuffer w ppuzzp... queue buffer blocking offset bytes host_ptr
EnqueueWriteBuffer w ppuzzp... queue buffer blocking offset bytes host_ptr
EnqueueReadBufferRect w ppu.......p... queue buffer blocking host_ptr
EnqueueWriteBufferRect w ppu.......p... queue buffer blocking host_ptr
EnqueueFillBuffer - pp..zz... queue buffer offset bytes
EnqueueCopyBuffer - pppzzz... queue from to from_offset to_offset bytes
EnqueueCopyBufferRect - ppp.......... queue from to
EnqueueReadImage w ppu....p... queue image blocking host_ptr
EnqueueWriteImage w ppu....p... queue image blocking host_ptr
EnqueueFillImage - pp...... queue image
EnqueueCopyImage - ppp...... queue from to
EnqueueCopyImageToBuffer - ppp...... queue from to
EnqueueCopyBufferToImage - ppp...... queue from to
EnqueueMapBuffer w ppupzz...! queue buffer blocking flags offset bytes
EnqueueMapImage w ppup.......! queue image blocking flags
EnqueueUnmapMemObject - ppp... queue buffer host_ptr
EnqueueMigrateMemObjects - pu.p... queue objects flags
EnqueueMarker - p. queue
EnqueueMarkerWithWaitList - pu.. queue events
EnqueueBarrier - p queue
EnqueueBarrierWithWaitList - pu.. queue events
EnqueueWaitForEvents - pu. queue events
EnqueueSVMFree V pu...... queue blocks
EnqueueSVMMemcpy w puppz... queue blocking to from bytes
EnqueueSVMMemFill - pp..z... queue address bytes
EnqueueSVMMap w puppz... queue blocking flags address bytes
EnqueueSVMUnmap - pp... queue address
EnqueueSVMMigrateMem - pu..p... queue blocks flags
`

func wrappers() string {
	var out strings.Builder
	const mostWords = 14
	for n, list := 1, "each(1)"; n <= mostWords; n, list = n+1, fmt.Sprintf("%s, each(%d)", list, n+1) {
		fmt.Fprintf(&out, "#define LIST_%d(each) %s\n", n, list)
	}
	for line := range strings.Lines(table) {
		if words := strings.Fields(line); len(words) > 0 {
			fmt.Fprintf(&out, "WRAP(cl%s, %d, '%s', %q, \"%s\")\n", words[0], len(words[2]), words[1], words[2], strings.Join(words[3:], `", "`))
		}
	}
	return out.String()
}
