<?xml version="1.0"?>
<adios-config host-language="C">
  <adios-group name="genarray" time-index="step">
    <var name="rows" type="integer"/>
    <var name="columns" type="integer"/>
    <var name="layers" type="integer"/>
    <var name="own_rows" type="integer"/>
    <var name="own_columns" type="integer"/>
    <var name="first_row" type="integer"/>
    <var name="first_column" type="integer"/>
    <global-bounds dimensions="rows,columns" offsets="first_row,first_column">
      <var name="plane" type="integer" dimensions="own_rows,own_columns"/>
      <var name="history" type="integer" dimensions="step,own_rows,own_columns"/>
    </global-bounds>
    <global-bounds dimensions="layers,rows,columns" offsets="0,first_row,first_column">
      <var name="volume" type="integer" dimensions="layers,own_rows,own_columns"/>
    </global-bounds>
    <attribute name="description" path="/plane" type="string" value="each cell holds its index"/>
    <attribute name="version" path="/" type="integer" value="7"/>
  </adios-group>
  <method group="genarray" method="@METHOD@">@PARAMETERS@</method>
  <buffer max-size-MB="16"/>
</adios-config>
