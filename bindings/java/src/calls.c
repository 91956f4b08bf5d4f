/* Java 17 cannot call a function by its address, so Calls.java comes through here. */
#include <CL/cl_clpool_microprogram.h>
#include <jni.h>
#include <stdint.h>
#include <stdlib.h>

#define NATIVE(result, name, ...)                                     \
  JNIEXPORT result JNICALL Java_org_clpool_microprogram_Calls_##name( \
      JNIEnv *env __attribute__((unused)), jclass calls __attribute__((unused)), __VA_ARGS__)
#define AS(type, handle) ((type)(intptr_t)(handle))
#define PROGRAM AS(cl_microprogram_clpool, program)

/* The constants of Calls.java. */
enum { PLACE, COMPUTE, BRANCH, SWAP, LOAD, STORE, FILL, COPY, SEND, LOAD_FILE, SAVE_FILE, LABEL };

/* A process has one clpool platform, and only that has these functions. */
static cl_microprogram_api_clpool mp;
static JavaVM *vm;

/* Synchronized in Java. Zero if the context's platform lacks the extension. */
NATIVE(jlong, create, jlong context) {
  size_t size = 0;
  if (clGetContextInfo(AS(cl_context, context), CL_CONTEXT_DEVICES, 0, NULL, &size)) return 0;
  cl_device_id *devices = malloc(size);
  cl_platform_id platform = NULL;
  if (devices && !clGetContextInfo(AS(cl_context, context), CL_CONTEXT_DEVICES, size, devices, 0)) {
    clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
  }
  free(devices);
  cl_microprogram_api_clpool found;
  if (!platform || !clLoadMicroprogramApiCLPOOL(platform, &found)) return 0;
  if (!vm) {
    mp = found;
    (*env)->GetJavaVM(env, &vm);
  }
  return (intptr_t)mp.create(AS(cl_context, context), NULL);
}

NATIVE(void, release, jlong program) { mp.release(PROGRAM); }

NATIVE(jint, newRegister, jlong program, jint type, jlong bits) {
  return (jint)mp.new_register(PROGRAM, (cl_uint)type, &bits);
}

NATIVE(jint, newBuffer, jlong program, jlong buffer) {
  return (jint)mp.new_buffer(PROGRAM, AS(cl_mem, buffer));
}

static cl_uint record(cl_microprogram_clpool m, jint kind, const char *path, const cl_uint *of) {
  if (kind == COMPUTE) return mp.compute(m, of[0], of[1], of[2], of[3]);
  if (kind == BRANCH) return mp.branch(m, of[0], of[1], of[2], of[3]);
  if (kind == SWAP) return mp.swap(m, of[0], of[1]);
  if (kind == LOAD) return mp.load(m, of[0], of[1], of[2]);
  if (kind == STORE) return mp.store(m, of[0], of[1], of[2]);
  if (kind == FILL) return mp.fill(m, of[0], of[1], of[2], of[3]);
  if (kind == COPY) return mp.copy(m, of[0], of[1], of[2], of[3], of[4]);
  if (kind == SEND) return mp.send(m, of[0], of[1], of[2], of[3]);
  if (kind == LOAD_FILE) return mp.load_file(m, path, of[0], of[1], of[2]);
  if (kind == SAVE_FILE) return mp.save_file(m, path, of[0], of[1], of[2]);
  if (kind == LABEL) return mp.new_label(m);
  mp.place(m, of[0]);
  return 0;
}

/* The path ends with a NUL, and there are at most five operands. */
NATIVE(jint, record, jlong program, jint kind, jbyteArray path, jintArray operands) {
  jint of[5] = {0};
  (*env)->GetIntArrayRegion(env, operands, 0, (*env)->GetArrayLength(env, operands), of);
  jbyte *text = (*env)->GetByteArrayElements(env, path, NULL);
  if (!text) return 0;
  cl_uint step = record(PROGRAM, kind, (const char *)text, (const cl_uint *)of);
  (*env)->ReleaseByteArrayElements(env, path, text, JNI_ABORT);
  return (jint)step;
}

/* `names` holds the offsets, the global sizes, the local sizes, and then the arguments. */
NATIVE(jint, launch, jlong program, jlong kernel, jint dimensions, jintArray names) {
  jint *all = (*env)->GetIntArrayElements(env, names, NULL);
  if (!all) return 0;
  const cl_uint *of = (const cl_uint *)all;
  size_t d = (size_t)dimensions, count = (size_t)(*env)->GetArrayLength(env, names) - 3 * d;
  cl_uint step = mp.launch(PROGRAM, AS(cl_kernel, kernel), (cl_uint)count, of + 3 * d, (cl_uint)d,
                           of, of + d, of + 2 * d);
  (*env)->ReleaseIntArrayElements(env, names, all, JNI_ABORT);
  return (jint)step;
}

NATIVE(jint, finish, jlong program) { return mp.finalize(PROGRAM); }

/* The shim's callback thread never ends, so it stays attached. */
static JNIEnv *attach(void) {
  JNIEnv *env = NULL;
  return (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&env, NULL) == JNI_OK ? env : NULL;
}

static void CL_CALLBACK receive(const cl_micro_message_clpool *message, void *run) {
  JNIEnv *env = attach();
  if (!env || (*env)->PushLocalFrame(env, 4) != JNI_OK) return;
  jmethodID take = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, run), "take", "(I[BJJ)V");
  jbyteArray bytes = take ? (*env)->NewByteArray(env, (jsize)message->size) : NULL;
  if (bytes) {
    (*env)->SetByteArrayRegion(env, bytes, 0, (jsize)message->size, message->data);
    (*env)->CallVoidMethod(env, run, take, (jint)message->tag, bytes, (jlong)message->offset,
                           (jlong)message->total);
  }
  if ((*env)->ExceptionCheck(env)) (*env)->ExceptionDescribe(env);
  (*env)->PopLocalFrame(env, NULL);
}

static void CL_CALLBACK forget(cl_event event, cl_int status, void *run) {
  (void)event;
  (void)status;
  JNIEnv *env = attach();
  if (env) (*env)->DeleteGlobalRef(env, run);
}

/* `words` holds a name and a value for each parameter, and then the events to wait for. Returns the
 * event, or an error code as a small negative number. */
NATIVE(jlong, enqueue, jlong queue, jlong program, jint count, jlongArray words, jlong step_limit,
       jobject run) {
  jlong *all = (*env)->GetLongArrayElements(env, words, NULL);
  if (!all) return CL_OUT_OF_HOST_MEMORY;
  cl_uint waits = (cl_uint)((*env)->GetArrayLength(env, words) - 2 * count);
  cl_micro_parameter_clpool *parameters = calloc((size_t)count + 1, sizeof *parameters);
  jobject kept = (*env)->NewGlobalRef(env, run);
  cl_event event = NULL;
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  if (parameters && kept) {
    for (jint i = 0; i < count; i++) {
      parameters[i] = (cl_micro_parameter_clpool){(cl_uint)all[2 * i], &all[2 * i + 1]};
    }
    status = mp.enqueue(AS(cl_command_queue, queue), PROGRAM, (cl_uint)count, parameters,
                        (cl_ulong)step_limit, receive, kept, waits,
                        waits ? (const cl_event *)(all + 2 * count) : NULL, &event);
  }
  free(parameters);
  (*env)->ReleaseLongArrayElements(env, words, all, JNI_ABORT);
  if (status != CL_SUCCESS) {
    (*env)->DeleteGlobalRef(env, kept);
    return status;
  }
  clSetEventCallback(event, CL_COMPLETE, forget, kept);
  return (intptr_t)event;
}

NATIVE(jint, await, jlong event) {
  cl_event run = AS(cl_event, event);
  cl_int status = clWaitForEvents(1, &run);
  clGetEventInfo(run, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  return status;
}

NATIVE(void, cancel, jlong event) { mp.cancel(AS(cl_event, event)); }

NATIVE(void, releaseEvent, jlong event) { clReleaseEvent(AS(cl_event, event)); }

/* As bytes, because JNI's strings are not quite UTF-8. */
NATIVE(jbyteArray, reason, jlong program, jlong event) {
  const char *text = event ? mp.fault(AS(cl_event, event)) : mp.refusal(PROGRAM);
  jsize length = (jsize)strlen(text);
  jbyteArray bytes = (*env)->NewByteArray(env, length);
  if (bytes) (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte *)text);
  return bytes;
}
