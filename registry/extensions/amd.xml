<?xml version="1.0" encoding="UTF-8"?>
<registry>
  <comment>Names that AMD's drivers know and cl.xml lacks.</comment>
  <types>
    <type category="struct" name="cl_device_topology_pcie_amd"
          comment="C leaves this arm of cl_device_topology_amd nameless, and its numbers signed.">
      <member><type>cl_uint</type> <name>type</name></member>
      <member><type>cl_uchar</type> <name>unused</name>[17]</member>
      <member><type>cl_uchar</type> <name>bus</name></member>
      <member><type>cl_uchar</type> <name>device</name></member>
      <member><type>cl_uchar</type> <name>function</name></member>
    </type>
  </types>
  <extensions>
    <extension name="cl_amd_device_attribute_query">
      <require>
        <type name="cl_device_topology_pcie_amd"/>
      </require>
      <require comment="cl_uint">
        <enum value="1" name="CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD"/>
      </require>
      <require comment="cl_device_info">
        <enum alias="CL_DEVICE_TOPOLOGY_AMD" name="CL_DEVICE_TOPOLOGY_PCIE_AMD"
              comment="A name of ours, for a getter that gives the struct and not its bytes."/>
        <enum value="0x404D" name="CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD"/>
        <enum value="0x404E" name="CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD"/>
      </require>
    </extension>
    <extension name="cl_amd_copy_buffer_p2p">
      <require comment="cl_device_info">
        <enum value="0x4088" name="CL_DEVICE_NUM_P2P_DEVICES_AMD"/>
        <enum value="0x4089" name="CL_DEVICE_P2P_DEVICES_AMD"/>
      </require>
    </extension>
    <extension name="cl_amd_device_memory_flags">
      <require comment="cl_bitfield, because among the memory flags Khronos has given this bit away">
        <enum bitpos="6" name="CL_MEM_USE_PERSISTENT_MEM_AMD"/>
      </require>
    </extension>
    <extension name="cl_amd_offline_devices">
      <require comment="cl_context_properties">
        <enum value="0x403F" name="CL_CONTEXT_OFFLINE_DEVICES_AMD"/>
      </require>
    </extension>
    <extension name="cl_ext_atomic_counters_32">
      <require comment="cl_device_info">
        <enum value="0x4032" name="CL_DEVICE_MAX_ATOMIC_COUNTERS_EXT"/>
      </require>
    </extension>
    <extension name="cl_ext_atomic_counters_64">
      <require comment="cl_device_info">
        <enum name="CL_DEVICE_MAX_ATOMIC_COUNTERS_EXT"/>
      </require>
    </extension>
  </extensions>
</registry>
