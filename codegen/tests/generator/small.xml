<?xml version="1.0" encoding="UTF-8"?>
<registry>
  <comment>A small registry with one of everything, written for these tests. Café.</comment>
  <types>
    <type category="include" name="stdint">#include &lt;stdint.h&gt;</type>
    <type category="include" name="Window" requires="window.h"/>
    <type category="define">typedef <type>int32_t</type> <name>cl_int</name>;</type>
    <type category="define">typedef <type>uint32_t</type> <name>cl_uint</name>;</type>
    <type category="define">typedef <type>uint64_t</type> <name>cl_ulong</name> __attribute__((aligned(8)));</type>
    <type category="define">typedef <type>float</type> <name>cl_float</name>;</type>
    <type category="define">typedef <type>cl_ulong</type> <name>cl_bitfield</name>;</type>
    <type category="define">typedef <type>cl_bitfield</type> <name>cl_lamp_flags</name>;</type>
    <type category="define">typedef <type>cl_uint</type> <name>cl_lamp_colour</name>;</type>
    <type category="define">typedef <type>cl_uint</type> <name>cl_lamp_info</name>;</type>
    <type category="define">typedef struct _cl_lamp * <name>cl_lamp</name>;</type>
    <type category="struct" name="cl_bulb">
      <member><type>cl_ulong</type> <name>hours</name></member>
      <member><type>char</type> <name>maker</name>[<enum>CL_MAKER_SIZE</enum>]</member>
    </type>
    <type category="struct" name="cl_socket">
      <member>const <type>Window</type>* <name>type</name></member>
      <member>union { cl_lamp lamp; cl_uint index; }</member>
    </type>
    <type category="define">#define <name>CL_LOW_MASK</name> ((1 &lt;&lt; 4) - 1)</type>
    <type category="define">#define <name>CL_LOW</name>(word) \
      ((word) &amp; CL_LOW_MASK)</type>
    <!-- more types -->
  </types>
  <enums name="Constants">
    <enum name="CL_MAKER_SIZE" value="16"/>
    <enum name="CL_DIM" value="0.5f"/>
    <!-- more constants -->
  </enums>
  <enums name="ErrorCodes.0">
    <enum name="CL_SUCCESS" value="0"/>
    <enum name="CL_INVALID_LAMP" value="-1"/>
  </enums>
  <enums name="cl_lamp_flags " type="bitmask">
    <enum name="CL_LAMP_FLAG_ON" bitpos="0"/>
    <enum name="CL_LAMP_FLAG_HOT" bitpos="40"/>
  </enums>
  <enums name="enums.1000">
    <enum name="CL_LAMP_NAME" value="0x1000"/>
    <enum name="CL_LAMP_BULB" value="0x1001"/>
    <enum name="CL_COLOUR_LIGHT_RED" value="0x1010"/>
    <enum name="CL_COLOUR_LIGHT_BLUE" value="0x1011"/>
    <!-- more values -->
  </enums>
  <commands>
    <command>
      <proto><type>cl_int</type> <name>clGetLampInfo</name></proto>
      <param><type>cl_lamp</type> <name>lamp</name></param>
      <param><type>cl_lamp_info</type> <name>param_name</name></param>
      <param><type>size_t</type> <name>param_value_size</name></param>
      <param><type>void</type>* <name>param_value</name></param>
      <param><type>size_t</type>* <name>param_value_size_ret</name></param>
    </command>
    <command>
      <proto><type>void</type> <name>clWatchLamps</name></proto>
      <param><type>void</type>* <name>lamps</name>[]</param>
      <param>void (CL_CALLBACK* <name>notify</name>)(const char* text, void*)</param>
    </command>
    <!-- more commands -->
  </commands>
  <feature api="opencl" name="CL_VERSION_1_0" number="1.0">
    <require><type name="cl_lamp"/><command name="clGetLampInfo"/></require>
    <require comment="Error codes"><enum name="CL_SUCCESS"/><enum name="CL_INVALID_LAMP"/></require>
    <require comment="cl_lamp_flags - bitfield"><enum name="CL_LAMP_FLAG_ON"/><enum name="CL_LAMP_FLAG_HOT"/></require>
    <require comment="cl_lamp_colour"><enum name="CL_COLOUR_LIGHT_RED"/><enum name="CL_COLOUR_LIGHT_BLUE"/></require>
    <require comment="cl_lamp_info"><enum name="CL_LAMP_NAME"/></require>
    <require comment="cl_lamp_info enums that were deprecated in OpenCL 2.0"><enum name="CL_LAMP_BULB"/></require>
  </feature>
  <extensions>
    <extension name="cl_acme_watch" revision="0.9.1" supported="opencl" experimental="true">
      <require><command name="clWatchLamps"/></require>
    </extension>
    <!-- more extensions -->
  </extensions>
</registry>
